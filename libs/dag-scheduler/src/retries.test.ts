import { describe, expect, test } from 'vitest';
import { Driver } from './testing/driver.ts';
import { mapped, MEMORY, narrow, rdd, shuffle, shuffled, shuffleIdOf } from './testing/lineage.ts';
import { on, reducing } from './testing/scenes.ts';

describe('nondeterminism under retry', () => {
  const indeterminate = { determinism: 'indeterminate' };

  test.for([
    { determinism: 'determinate', want: ['0.1:0'] },
    { determinism: 'unordered', want: ['0.1:0'] },
    { determinism: 'indeterminate', want: ['0.1:0', '0.1:1'] },
  ])('a map stage that is $determinism reruns $want.length of its two maps', ({ determinism, want }) => {
    const { driver } = reducing({ reducers: 1, source: { determinism } });
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    expect(driver.active).toEqual(want);
  });

  test('an indeterminate stage that nothing has read yet reruns only its lost maps', () => {
    const driver = new Driver(['a:4', 'b:4']);
    driver.submit(shuffled(on(['a', 'b', 'b'], indeterminate), 1));
    driver.succeed(driver.task(0, 0));
    driver.succeed(driver.task(0, 1));
    driver.loseExecutor('a');
    expect(driver.active).toEqual(['0.0:0', '0.0:2']);
  });

  test('a rollback reruns every downstream stage in full, and leaves the others', () => {
    const driver = new Driver(['a:4', 'b:4', 'c:4']);
    const middle = shuffled(on(['a', 'b'], indeterminate), 2, { preferredLocations: (p) => [`host-${'ab'[p]}`] });
    const job = driver.submit(rdd(1, [shuffle(middle, 1), shuffle(on(['c']), 1)]));
    driver.succeedRunning();
    driver.succeedRunning();
    driver.failFetch(driver.task(3, 0));
    driver.wait(200);
    driver.finish();
    expect(driver.launched.slice(6).sort()).toEqual(['0.1:0', '0.1:1', '1.1:0', '1.1:1', '3.1:0']);
    expect(driver.outcome(job)).toBe('succeeded');
  });

  test('an action whose results nobody has seen starts over', () => {
    const { driver, job } = reducing({ reducers: 2, source: indeterminate });
    driver.succeed(driver.task(1, 1));
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    driver.finish();
    expect(driver.results(job)).toEqual(['1.1:0', '1.1:1']);
  });

  test.for([true, false])('any other action aborts if it has delivered a result (delivered: %s)', (delivered) => {
    const { driver, job } = reducing({ reducers: 2, source: indeterminate, job: { restartable: false } });
    if (delivered) driver.succeed(driver.task(1, 1));
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    driver.finish();
    expect(driver.outcome(job)).toContain(delivered ? 'checkpoint' : 'succeeded');
  });

  test('a rollback also follows a lost executor, with no fetch failure, when another job needs the shuffle', () => {
    const { driver, job, reduced } = reducing({ reducers: 2, source: indeterminate, job: { restartable: false } });
    driver.succeed(driver.running.find(({ executorId }) => executorId === 'a'));
    driver.loseExecutor('a');
    driver.submit(reduced);
    expect(driver.of('jobFailed')).toMatchObject([{ jobId: job, kind: 'inputChanged' }]);
  });

  test.for(['before', 'during'])('an action of several jobs fails when its input changes %s a later one', (when) => {
    const { driver, reduced } = reducing({ reducers: 2, source: indeterminate, job: { partitions: [0] } });
    driver.finish();
    const continuesFrom = driver.of('jobSucceeded')[0].dataVersion;
    driver.loseExecutor('a');
    if (when === 'before') driver.submit(reduced);
    const unrelated = driver.submit(shuffled(rdd(1), 1), { continuesFrom });
    const job = driver.submit(reduced, { partitions: [1], continuesFrom });
    driver.finish();
    expect(driver.of('jobFailed')).toMatchObject([{ jobId: job, kind: 'inputChanged' }]);
    expect(driver.outcome(unrelated)).toBe('succeeded');
  });

  test('after a rollback, a success of an older attempt registers nothing and completes nothing', () => {
    const driver = new Driver(['a:4', 'b:4']);
    const middle = shuffled(on(['a', 'b'], indeterminate), 2, { preferredLocations: () => ['host-b'] });
    driver.submit(shuffled(middle, 1));
    driver.succeedRunning();
    const stale = driver.task(1, 1);
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    driver.succeed(stale);
    driver.succeedRunning();
    expect(driver.active).toEqual(['1.1:0', '1.1:1']);
  });

  test('a recomputed map keeps its partition index, from which a round robin starts', () => {
    const { driver } = reducing({ reducers: 1 });
    driver.failFetch(driver.task(1, 0), 1);
    driver.wait(200);
    expect(driver.running).toMatchObject([{ partition: 1 }]);
    expect(driver.posted('taskStart').at(-1).task).toMatchObject({ index: 0, partitionId: 1 });
  });

  test('readers are sent to the file of exactly one attempt at each map, named by its task id', () => {
    const driver = new Driver();
    driver.submit(shuffled(rdd(1), 1));
    driver.fail(driver.running[0]);
    const retry = driver.running[0];
    driver.succeed(retry);
    expect(retry.taskId).toBe(1);
    expect([...driver.began(driver.running[0]).mapOutputs.values()]).toMatchObject([[{ taskId: 1 }]]);
  });

  test.for([
    { checksum: 0, want: ['1.1:0', '1.0:1'] },
    { checksum: 7, want: ['1.1:0', '1.1:1'] },
  ])('a recomputed map rolls back only if its checksum differs (0, then $checksum)', ({ checksum, want }) => {
    const { driver, job } = reducing({ reducers: 2 });
    driver.succeed(driver.task(1, 1));
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    driver.finish({ checksum });
    expect(driver.results(job)).toEqual(want);
    expect(driver.launched.includes('0.2:1')).toBe(checksum !== 0);
  });

  test('a rollback discards the blocks cached from the shuffle, late ones too, and keeps the others', () => {
    const driver = new Driver(['a:4', 'b:4']);
    const source = on(['a', 'b'], { storageLevel: MEMORY });
    const cached = shuffled(mapped(source, indeterminate), 3, { storageLevel: MEMORY });
    driver.submit(cached);
    for (const task of driver.running) driver.cache(task, source);
    driver.succeedRunning();
    const { rddId, version } = driver.cache(driver.task(1, 1), cached);
    const stale = driver.task(1, 2);
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    driver.cache(stale, cached);
    expect(driver.of('dropBlocks')).toEqual(Array(2).fill({ type: 'dropBlocks', rddId, version }));
    expect(driver.task(0, 0).cachedBlocks).toHaveLength(1);
    driver.succeedRunning();
    expect(driver.running.flatMap(({ cachedBlocks }) => cachedBlocks)).toEqual([]);
    expect(driver.began(driver.task(1, 0)).cacheVersions.get(rddId)).not.toBe(version);
  });

  test('a rollback reaches the shuffles of jobs that have ended', () => {
    const driver = new Driver(['a:4', 'b:4']);
    const middle = shuffled(on(['a'], indeterminate), 1, { preferredLocations: () => ['host-b'] });
    const last = shuffled(middle, 1);
    driver.submit(last);
    driver.finish();
    driver.loseExecutor('a');
    driver.submit(middle);
    driver.finish();
    driver.submit(rdd(1, [narrow(middle), narrow(last)]));
    expect(driver.began(driver.running[0]).rdd).toBe(middle);
  });
});

describe('accumulators', () => {
  test('an attempt that fails or is killed merges nothing, and its metrics reach listeners', () => {
    const driver = new Driver();
    const metrics = { executorRunTime: 5 };
    driver.submit(rdd(1));
    driver.end(driver.running[0], { kind: 'slotCrashed', message: 'exit 1' }, { metrics });
    driver.send({ type: 'cancel', target: { kind: 'all' } });
    driver.end(driver.running[0], { kind: 'result', result: 1, resultBytes: 1, accumulatorUpdates: 1 }, { metrics });
    expect(driver.merged).toEqual([]);
    expect(driver.posted('taskEnd').map((event) => event.metrics)).toEqual([metrics, metrics]);
  });

  test('a result partition that succeeds twice and a map that is recomputed each count once', () => {
    const { driver } = reducing({ reducers: 2 });
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    driver.succeed(driver.task(0, 0));
    driver.finish();
    expect(driver.launched).toEqual(expect.arrayContaining(['0.1:0', '1.1:1']));
    expect(driver.merged).toEqual(['0.0:0', '0.0:1', '1.0:1', '1.1:0']);
  });

  test('a map that a later job recomputes does not count again, unless its shuffle was cleaned', () => {
    const { driver, reduced } = reducing({ reducers: 1 });
    driver.finish();
    driver.loseExecutor('a');
    driver.submit(reduced);
    driver.finish();
    expect(driver.merged).toEqual(['0.0:0', '0.0:1', '1.0:0', '3.0:0']);
    driver.send({ type: 'shuffleReleased', shuffleId: shuffleIdOf(reduced), reachable: true });
    driver.submit(reduced);
    driver.finish();
    expect(driver.merged.slice(4)).toEqual(['4.0:0', '4.0:1', '5.0:0']);
  });

  test('after a rollback, only the tasks whose output was used count', () => {
    const { driver } = reducing({ reducers: 2, source: { determinism: 'indeterminate' } });
    driver.succeed(driver.task(1, 1));
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    driver.finish();
    expect(driver.merged).toEqual(['0.1:0', '0.1:1', '1.1:0', '1.1:1']);
    expect(driver.effects.at(-1).type).not.toBe('mergeAccumulators');
  });

  test('two actions over an uncached RDD count twice, each as its tasks end', () => {
    const driver = new Driver();
    const counted = mapped(rdd(2));
    driver.submit(counted);
    driver.submit(counted);
    driver.succeed(driver.task(0, 0));
    expect(driver.merged).toEqual(['0.0:0']);
    driver.finish();
    expect(driver.merged).toEqual(['0.0:0', '0.0:1', '1.0:0', '1.0:1']);
  });
});

// A save's tasks return the names of their own files, and the driver publishes the results that it was given.
describe('output commit', () => {
  const files = (task) => ({ result: `file-of-task-${task.taskId}` });

  test('only the first attempt to finish a partition is published, across stage attempts too', () => {
    const { driver, job } = reducing({ reducers: 2 });
    const zombie = driver.task(1, 1);
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    driver.succeed(driver.task(0, 0));
    const rival = driver.task(1, 1);
    driver.succeed(zombie, files(zombie));
    driver.succeed(rival, files(rival));
    expect(driver.results(job)[1]).toBe(files(zombie).result);
  });

  test("a rival's failure leaves a delivered result standing", () => {
    const { driver, job } = reducing({ reducers: 2, settings: { 'spark.task.maxFailures': 1 } });
    const zombie = driver.task(1, 1);
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    driver.succeed(driver.task(0, 0));
    const rival = driver.task(1, 1);
    driver.succeed(zombie);
    driver.fail(rival);
    driver.finish();
    expect(driver.results(job)).toEqual(['1.1:0', '1.0:1']);
  });

  test.for(['failed', 'lost'])('an attempt that was reported %s is never published, and its retry is', (how) => {
    const driver = new Driver(['a', 'b']);
    const job = driver.submit(rdd(1));
    const [first] = driver.running;
    if (how === 'failed') driver.fail(first);
    else driver.loseExecutor(first.executorId);
    const [retry] = driver.running;
    driver.succeed(first, files(first));
    driver.succeed(retry, files(retry));
    expect(driver.results(job)).toEqual([files(retry).result]);
  });

  test('the job succeeds when every partition is delivered and not before', () => {
    const driver = new Driver();
    const job = driver.submit(rdd(3));
    for (const task of driver.running) {
      expect(driver.outcome(job)).toBeUndefined();
      driver.succeed(task);
    }
    const types = driver.effects.map(({ type }) => type);
    expect(types.lastIndexOf('deliverResult')).toBeLessThan(types.indexOf('jobSucceeded'));
  });
});
