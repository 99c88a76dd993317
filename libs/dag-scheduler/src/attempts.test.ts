import { describe, expect, test } from 'vitest';
import { Driver } from './testing/driver.ts';
import { rdd, shuffle, shuffled } from './testing/lineage.ts';

describe('task attempts', () => {
  test('a task that fails four times aborts its job with the last failure and its cause', () => {
    const driver = new Driver(['a']);
    const job = driver.submit(rdd(1));
    const errors = [1, 2, 3, 4].map((count) => new RangeError(`number ${count}`));
    for (const error of errors) driver.fail(driver.running[0], error);
    expect(driver.outcome(job)).toBe(
      'Job aborted due to stage failure: Task 0 in stage 0.0 failed 4 times, most recent failure: Lost task 0.3 in stage 0.0 (TID 3) (host-a executor a): RangeError: number 4',
    );
    expect(driver.of('jobFailed')[0].cause).toBe(errors[3]);
  });

  test('local mode allows its own number of failures, whatever the key says', () => {
    const driver = new Driver(['driver'], { 'spark.task.maxFailures': 9 }, { local: { maxFailures: 1 } });
    const job = driver.submit(rdd(1));
    driver.fail(driver.running[0]);
    expect(driver.outcome(job)).toContain('failed 1 times');
  });

  test.for([
    { how: 'is killed', counts: false, end: (driver, task) => driver.end(task, { kind: 'killed' }) },
    { how: 'is lost with its host', counts: false, end: (driver, task) => driver.loseExecutor(task.executorId) },
    {
      how: 'may have ended its executor',
      counts: true,
      end: (driver, task) => driver.loseExecutor(task.executorId, true),
    },
    {
      how: 'crashes its slot',
      counts: true,
      end: (driver, task) => driver.end(task, { kind: 'slotCrashed', message: '' }),
    },
  ])('an attempt that $how counts as a failure: $counts', ({ counts, end }) => {
    const driver = new Driver(['a', 'b'], { 'spark.task.maxFailures': 1 });
    const job = driver.submit(rdd(1));
    end(driver, driver.running[0]);
    driver.finish();
    expect(driver.outcome(job)).toContain(counts ? 'failed 1 times' : 'succeeded');
  });

  test("a crashed slot leaves its executor's map output in use", () => {
    const driver = new Driver(['a']);
    driver.submit(shuffled(rdd(1), 1));
    driver.succeedRunning();
    driver.end(driver.running[0], { kind: 'slotCrashed', message: 'out of memory' });
    driver.finish();
    expect(driver.launched).toEqual(['0.0:0', '1.0:0', '1.0:0']);
  });

  test('another status for an attempt that has ended changes no count and frees no core', () => {
    const driver = new Driver(['a'], { 'spark.task.maxFailures': 2 });
    driver.submit(rdd(3));
    const [first] = driver.running;
    driver.fail(first);
    expect([driver.fail(first), driver.succeed(first)]).toEqual([[], []]);
  });

  test('an executor that grows gets more tasks at once, and one that shrinks gets none until they fit', () => {
    const driver = new Driver(['a']);
    driver.submit(rdd(9));
    driver.send({ type: 'executorResized', executorId: 'a', cores: 3 });
    driver.send({ type: 'executorResized', executorId: 'a', cores: 1 });
    expect(driver.running).toHaveLength(3);
    driver.succeedRunning();
    expect(driver.running).toHaveLength(1);
    driver.send({ type: 'executorResized', executorId: 'a', cores: 0 });
    driver.succeedRunning();
    expect([driver.running, driver.scheduler.pendingTasks]).toEqual([[], 5]);
  });

  test('results past spark.driver.maxResultSize abort the job, and map tasks are exempt', () => {
    const driver = new Driver(['a'], { 'spark.driver.maxResultSize': '1k' });
    const job = driver.submit(shuffled(rdd(3), 3));
    driver.finish({ resultBytes: 512, bytes: [1e6, 1e6, 1e6] });
    expect(driver.outcome(job)).toContain(
      'Total size of serialized results of 3 tasks (1.5 KiB) is bigger than spark.driver.maxResultSize (1.0 KiB)',
    );
    expect(driver.results(job)).toHaveLength(2);
  });

  test('a first job with no executor warns every 15 s until a task launches', () => {
    const driver = new Driver([]);
    driver.submit(rdd(2));
    driver.wait(14_999);
    expect(driver.of('warning')).toEqual([]);
    driver.wait(15_001);
    driver.addExecutor('a');
    driver.wait(60_000);
    expect(driver.of('warning').map(({ message }) => message)).toEqual(
      Array(2).fill(expect.stringContaining('Initial job has not accepted any resources')),
    );
  });
});

describe('exclusion', () => {
  const excluding = (executors) => new Driver(executors, { 'spark.excludeOnFailure.enabled': true });

  test('a task that has failed on every executor aborts with its last failure', () => {
    const driver = excluding(['a', 'b']);
    const job = driver.submit(rdd(1));
    driver.fail(driver.running[0]);
    driver.fail(driver.running[0], new Error('second'));
    expect(new Set(driver.of('launchTask').map(({ executorId }) => executorId)).size).toBe(2);
    expect(driver.outcome(job)).toMatch(/cannot run anywhere.*most recent failure: .*Error: second$/);
  });

  test('so does one whose last allowed executor is lost', () => {
    const driver = excluding(['a', 'b']);
    const job = driver.submit(rdd(1));
    driver.fail(driver.running[0]);
    driver.loseExecutor(driver.running[0].executorId);
    expect(driver.outcome(job)).toContain('cannot run anywhere');
  });

  test('a stage that is cancelled with it launches nothing more', () => {
    const driver = excluding(['a']);
    driver.submit(rdd(1, [shuffle(rdd(1), 1), shuffle(rdd(1), 1)]));
    driver.fail(driver.running[0]);
    expect(driver.launched).toEqual(['0.0:0']);
  });

  test('a task avoids a host on which it has failed twice', () => {
    const driver = excluding(['a@h', 'b@h', 'c@h']);
    driver.submit(rdd(1, [], { preferredLocations: () => ['h'] }));
    driver.addExecutor('d');
    driver.fail(driver.running[0]);
    driver.fail(driver.running[0]);
    driver.wait(3000);
    expect(driver.running).toMatchObject([{ executorId: 'd' }]);
  });

  test('a stage avoids an executor that fails two of its tasks, and a host with two such executors', () => {
    const driver = excluding(['a@h:2', 'b@h:2', 'good']);
    const job = driver.submit(rdd(20));
    for (const task of driver.running.filter(({ executorId }) => executorId !== 'good')) driver.fail(task);
    driver.addExecutor('c@h');
    const before = driver.launched.length;
    driver.finish();
    expect(driver.posted('excluded').map(({ target }) => target.host ?? 'executor')).toEqual([
      'executor',
      'executor',
      'h',
    ]);
    expect(
      new Set(
        driver
          .of('launchTask')
          .slice(before)
          .map(({ executorId }) => executorId),
      ),
    ).toEqual(new Set(['good']));
    expect(driver.outcome(job)).toBe('succeeded');
  });
});

describe('speculation', () => {
  /** Nine tasks of ten take `ms`, and the last runs on. */
  function straggling(ms, executors = ['a:5', 'b:5'], options = {}) {
    const driver = new Driver(executors, { 'spark.speculation': true }, options);
    const job = driver.submit(rdd(10));
    driver.wait(ms);
    for (const task of driver.running.slice(0, 9)) driver.succeed(task);
    return { driver, job, slow: driver.running[0] };
  }

  test.for([
    { median: 1000, limit: 3000 },
    { median: 10, limit: 100 },
  ])('with a median of $median ms, a lone attempt gets one copy after $limit ms', ({ median, limit }) => {
    const { driver } = straggling(median);
    driver.wait(limit - median);
    expect(driver.running).toHaveLength(1);
    driver.wait(100);
    expect(driver.posted('taskStart').at(-1).task).toMatchObject({ speculative: true, attempt: 1 });
    driver.addExecutor('c');
    driver.wait(60_000);
    expect(driver.running).toHaveLength(2);
  });

  test('nothing is copied before 90% of the tasks have succeeded', () => {
    const driver = new Driver(['a:5', 'b:5'], { 'spark.speculation': true });
    driver.submit(rdd(10));
    for (const task of driver.running.slice(0, 8)) driver.succeed(task);
    driver.wait(60_000);
    expect(driver.launched).toHaveLength(10);
  });

  test('a copy queues behind ordinary tasks', () => {
    const driver = new Driver(['a', 'b'], { 'spark.speculation': true, 'spark.speculation.quantile': 0.1 });
    driver.submit(rdd(4));
    driver.succeed(driver.task(0, 1));
    driver.wait(1000);
    driver.succeed(driver.task(0, 2));
    driver.succeed(driver.task(0, 3));
    expect(driver.launched.slice(2)).toEqual(['0.0:2', '0.0:3', '0.0:0']);
  });

  test('a copy avoids the hosts that ran its task, so it waits on a cluster of one host', () => {
    const { driver } = straggling(10, ['a@h:5', 'b@h:5']);
    driver.wait(60_000);
    expect(driver.running).toHaveLength(1);
    driver.addExecutor('c');
    expect(driver.running[1].executorId).toBe('c');
  });

  test('local mode never speculates', () => {
    const { driver } = straggling(10, undefined, { local: { maxFailures: 1 } });
    driver.wait(60_000);
    expect([driver.running.length, driver.scheduler.pendingTasks]).toEqual([1, 0]);
  });

  test('a zombie never speculates', () => {
    const driver = new Driver(['a:5', 'b:5'], { 'spark.speculation': true, 'spark.speculation.quantile': 0.5 });
    driver.submit(shuffled(rdd(1), 10));
    driver.succeedRunning();
    for (const task of driver.running.slice(0, 8)) driver.succeed(task);
    driver.failFetch(driver.running[0]);
    driver.wait(60_000);
    expect(driver.active).toEqual(['0.1:0', '1.0:9']);
  });

  test('when one copy succeeds the other is killed, is not requeued, and counts as killed even if it finishes', () => {
    const driver = new Driver(['a:5', 'b:5'], { 'spark.speculation': true, 'spark.speculation.quantile': 0.3 });
    const job = driver.submit(rdd(3));
    driver.succeed(driver.task(0, 0));
    const slow = driver.task(0, 1);
    driver.wait(1000);
    driver.succeed(driver.task(0, 1), { result: 'copy' });
    expect(driver.of('killTask')).toMatchObject([{ taskId: slow.taskId }]);
    driver.succeed(slow);
    expect(driver.posted('taskEnd').at(-1).reason).toEqual({
      kind: 'TaskKilled',
      killReason: 'another attempt succeeded',
    });
    expect(driver.active).toEqual(['0.0:2', '0.0:2']);
    expect(driver.results(job)[1]).toBe('copy');
  });

  test('the loss of the slower copy of a map does not rerun it', () => {
    const driver = new Driver(['a:5', 'b:5'], { 'spark.speculation': true, 'spark.speculation.quantile': 0.3 });
    driver.submit(shuffled(rdd(3, [], { preferredLocations: () => ['host-a'] }), 1));
    driver.succeed(driver.task(0, 0));
    driver.wait(1000);
    driver.succeed(driver.task(0, 1));
    driver.loseExecutor('a');
    expect(driver.active).toEqual(['0.0:0', '0.0:2']);
  });
});
