import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, test } from 'vitest';
import { Driver } from './testing/driver.ts';
import { mapped, MEMORY, narrow, rdd, shuffle, shuffled, shuffleIdOf } from './testing/lineage.ts';

const listed = (driver, jobId) => driver.posted('jobStart')[jobId].stages.map(({ stageId }) => stageId);

describe('stages', () => {
  test('stages are cut at shuffles only, and a shuffle reached by several paths gets one stage', () => {
    const driver = new Driver();
    const shared = shuffled(mapped(mapped(rdd(1))), 1);
    const job = driver.submit(rdd(1, [shuffle(mapped(shared), 1), shuffle(mapped(shared), 1), narrow(shared)]));
    driver.finish();
    expect(driver.launched).toEqual(['0.0:0', '1.0:0', '2.0:0', '3.0:0']);
    const { stages } = driver.posted('jobStart')[0];
    expect(stages.map(({ parentIds }) => parentIds)).toEqual([[], [0], [0], [1, 2, 0]]);
    expect(stages[0].rdds).toHaveLength(3);
    expect(driver.outcome(job)).toBe('succeeded');
    expect(driver.of('wakeAt')).toEqual([]);
  });

  test('complete map output is skipped by a later job, yet runs again once it is lost', () => {
    const driver = new Driver();
    const reduced = shuffled(rdd(1), 1);
    driver.submit(reduced);
    driver.finish();
    const job = driver.submit(reduced);
    expect(listed(driver, job)).toEqual([2, 3]);
    expect(driver.active).toEqual(['3.0:0']);
    driver.failFetch(driver.task(3, 0));
    driver.wait(200);
    driver.finish();
    expect(driver.launched.slice(3)).toEqual(['2.0:0', '3.1:0']);
  });

  test('no stage runs above an RDD with every partition cached', () => {
    const driver = new Driver();
    const cached = shuffled(rdd(1), 2, { storageLevel: MEMORY });
    driver.submit(cached);
    driver.succeedRunning();
    for (const task of driver.running) driver.cache(task, cached);
    driver.finish();
    driver.send({ type: 'shuffleReleased', shuffleId: shuffleIdOf(cached), reachable: true });
    driver.submit(mapped(cached));
    expect(driver.active).toEqual(['3.0:0', '3.0:1']);
    expect(driver.task(3, 1).cachedBlocks).toEqual([
      { rddId: cached.id, version: 0, partition: 1, executorIds: ['a'] },
    ]);
  });

  test('a job over no partitions starts with no stages and succeeds at once', () => {
    const driver = new Driver([]);
    const job = driver.submit(shuffled(rdd(3), 0));
    expect(listed(driver, job)).toEqual([]);
    expect(driver.posted('jobEnd')).toEqual([{ type: 'jobEnd', time: 0, jobId: job, failure: undefined }]);
    expect(driver.outcome(job)).toBe('succeeded');
  });

  test('a map side with no partitions gives its reducers nothing to read', () => {
    const driver = new Driver();
    const job = driver.submit(shuffled(rdd(0), 2));
    expect([...driver.began(driver.running[0]).mapOutputs.values()]).toEqual([[]]);
    driver.finish();
    expect(driver.results(job)).toEqual(['1.0:0', '1.0:1']);
  });

  test('results are numbered by their position among the partitions asked for', () => {
    const driver = new Driver();
    const job = driver.submit(rdd(4), { partitions: [3, 0, 3] });
    driver.finish();
    expect(driver.results(job)).toEqual(['0.0:3', '0.0:0', '0.0:3']);
  });

  test.for([4, -1, 0.5])('partition %d of four is refused', (partition) => {
    const driver = new Driver();
    expect(driver.outcome(driver.submit(rdd(4), { partitions: [partition] }))).toContain('non-existent partition');
  });
});

describe('long lineages', () => {
  test('no walk recurses for each RDD or each stage', () => {
    const driver = new Driver();
    const first = shuffled(rdd(1), 1);
    let last = first;
    for (let depth = 0; depth < 20_000; depth++) last = depth % 20 === 0 ? shuffled(last, 1) : mapped(last);
    for (let depth = 0; depth < 20_000; depth++) last = mapped(last, { storageLevel: MEMORY });
    const job = driver.submit(last);
    driver.succeedRunning({ checksum: 1 });
    driver.failFetch(driver.running[0]);
    driver.wait(200);
    driver.finish({ checksum: 2 });
    expect(driver.outcome(job)).toBe('succeeded');
  });

  test('thirty nested zips visit each partition of each RDD once', () => {
    const driver = new Driver();
    let visits = 0;
    const preferredLocations = () => (visits++, []);
    let last = rdd(2, [], { preferredLocations, storageLevel: MEMORY });
    for (let depth = 0; depth < 30; depth++) last = rdd(2, [narrow(last), narrow(last)], { preferredLocations });
    driver.submit(last);
    expect(visits).toBe(2 * 31);
  });

  test.for([
    { loop: 'shuffles', next: (last) => shuffled(last, 1), persists: false },
    {
      loop: 'joins with a cached RDD',
      next: (last) => rdd(1, [narrow(last), shuffle(mapped(last), 1)]),
      persists: true,
    },
  ])('a job in a loop of $loop looks at a bounded part of its history', ({ next, persists }) => {
    const driver = new Driver();
    let last = rdd(1);
    const sizes = [];
    for (let iteration = 0; iteration < 120; iteration++) {
      const previous = last;
      last = mapped(next(last), persists ? { storageLevel: MEMORY } : {});
      const job = driver.submit(last);
      while (driver.began(driver.running[0]).shuffle) driver.succeedRunning();
      if (persists) driver.cache(driver.running[0], last);
      driver.finish();
      driver.send({ type: 'rddUnpersisted', rddId: previous.id });
      sizes.push(driver.posted('jobStart')[job].stages.flatMap(({ rdds }) => rdds).length);
    }
    expect(sizes[119]).toBe(sizes[80]);
    expect(driver.launched).toHaveLength(240);
  });

  test('a skipped stage too far back to be listed still runs when its output is lost', () => {
    const driver = new Driver();
    let last = rdd(1);
    for (let depth = 0; depth < 30; depth++) last = shuffled(last, 1);
    driver.submit(last);
    driver.finish();
    const job = driver.submit(last);
    expect(listed(driver, job)).toHaveLength(21);
    driver.failFetch(driver.running[0]);
    driver.wait(200);
    driver.finish();
    expect(driver.launched).toHaveLength(31 + 1 + 31);
    expect(driver.outcome(job)).toBe('succeeded');
  });
});

describe('failing and cancelling', () => {
  test('what cannot be serialized fails its job with no retry, and other jobs carry on', () => {
    const driver = new Driver();
    const [badResult, good] = [rdd(1), rdd(1)].map((node) => driver.submit(node));
    const cause = new TypeError('cannot send a socket');
    driver.fail(driver.task(0, 0), cause, false);
    driver.finish();
    expect(driver.launched).toHaveLength(2);
    expect(driver.outcome(badResult)).toContain('TypeError: cannot send a socket');
    expect(driver.of('jobFailed').map((failed) => failed.cause)).toEqual([cause]);
    expect(driver.outcome(good)).toBe('succeeded');
  });

  test('a shared stage that fails takes both jobs, and the stages that only they need', () => {
    const driver = new Driver(['a:8'], { 'spark.task.maxFailures': 1 });
    const [shared, onlyFirst, alsoThird] = [0, 1, 2].map(() => shuffle(rdd(1), 1));
    const first = driver.submit(rdd(1, [shared, onlyFirst, alsoThird]));
    const second = driver.submit(rdd(1, [shared]));
    const third = driver.submit(rdd(1, [alsoThird]));
    driver.fail(driver.task(0, 0));
    expect(driver.outcome(first)).toContain('boom');
    expect(driver.outcome(second)).toContain('boom');
    expect(driver.killed).toEqual(['1.0:0']);
    driver.finish();
    expect(driver.outcome(third)).toBe('succeeded');
  });

  test("a shared stage outlives its first job, and then carries the second's priority and properties", () => {
    const driver = new Driver(['a']);
    const shared = shuffled(shuffled(rdd(1), 1), 1);
    const first = driver.submit(shared, { properties: { owner: 'first' } });
    driver.submit(rdd(2));
    const last = driver.submit(shared, { properties: { owner: 'last' } });
    driver.send({ type: 'cancel', target: { kind: 'job', jobId: first } });
    expect(driver.killed).toEqual([]);
    driver.finish();
    expect(driver.launched).toEqual(['0.0:0', '3.0:0', '3.0:1', '1.0:0', '4.0:0']);
    expect(driver.of('stageBegan').find(({ stageId }) => stageId === 1).properties).toEqual({ owner: 'last' });
    expect(driver.outcome(last)).toBe('succeeded');
  });

  test('a result handler that throws fails its job, and the scheduler lives on', () => {
    const driver = new Driver();
    const job = driver.submit(rdd(2));
    driver.succeed(driver.task(0, 0));
    const cause = new Error('in the handler');
    driver.send({ type: 'abortJob', jobId: job, message: cause.message, cause });
    expect(driver.of('jobFailed')).toEqual([
      { type: 'jobFailed', jobId: job, kind: 'aborted', message: cause.message, cause },
    ]);
    const next = driver.submit(rdd(1));
    driver.finish();
    expect(driver.outcome(next)).toBe('succeeded');
  });

  test('a preference that throws fails its job', () => {
    const driver = new Driver();
    const job = driver.submit(rdd(1, [], { preferredLocations: () => JSON.parse('{') }));
    expect(driver.outcome(job)).toMatch(/^Job aborted due to stage failure: Task creation failed: SyntaxError/);
  });

  test.for([
    { target: { kind: 'job', jobId: 0 }, want: 'Job 0 cancelled' },
    { target: { kind: 'job', jobId: 0 }, reason: 'by a signal', want: 'Job 0 cancelled by a signal' },
    { target: { kind: 'stage', stageId: 1 }, want: 'Job 0 cancelled because Stage 1 was cancelled' },
    { target: { kind: 'group', groupId: 'g' }, want: 'Job 0 cancelled part of cancelled job group g' },
    { target: { kind: 'tag', tag: 'y' }, want: 'Job 0 cancelled part of cancelled job tags y' },
    { target: { kind: 'all' }, want: 'Job 0 cancelled as part of cancellation of all jobs' },
  ])('cancelling by $target.kind kills the tasks and says "$want"', ({ target, reason, want }) => {
    const driver = new Driver();
    const job = driver.submit(shuffled(rdd(1), 1), {
      properties: { 'spark.jobGroup.id': 'g', 'spark.job.tags': 'x,y' },
    });
    driver.submit(rdd(1), { properties: { 'spark.jobGroup.id': 'other', 'spark.job.tags': 'xy' } });
    driver.send({ type: 'cancel', target, reason });
    expect(driver.outcome(job)).toBe(want);
    expect(driver.killed).toEqual(target.kind === 'all' ? ['0.0:0', '2.0:0'] : ['0.0:0']);
  });

  test('a task that ends after its job reaches listeners and changes nothing else', () => {
    const driver = new Driver();
    const reduced = shuffled(rdd(1), 1);
    driver.submit(reduced);
    driver.send({ type: 'cancel', target: { kind: 'all' } });
    const effects = driver.succeed(driver.task(0, 0));
    expect(effects.map((effect) => effect.event?.type ?? effect.type)).toEqual(['taskEnd', 'stageDrained']);
    driver.submit(reduced);
    expect(driver.active).toEqual(['2.0:0']);
  });

  test('once its tasks have drained, no table mentions a job and its lineage can be collected', async () => {
    setFlagsFromString('--expose-gc');
    const driver = new Driver();
    const { weak, rddId, shuffleId } = (() => {
      const cached = shuffled(rdd(2), 2, { storageLevel: MEMORY });
      driver.submit(cached);
      driver.succeedRunning();
      driver.cache(driver.running[0], cached);
      driver.finish();
      const weak = [cached, cached.dependencies[0]].map((object) => new WeakRef(object));
      return { weak, rddId: cached.id, shuffleId: shuffleIdOf(cached) };
    })();
    driver.effects.length = 0;
    await setImmediate();
    runInNewContext('gc')();
    expect(weak.map((reference) => reference.deref())).toEqual([undefined, undefined]);
    driver.send({ type: 'shuffleReleased', shuffleId, reachable: false });
    driver.send({ type: 'rddUnpersisted', rddId });
    expect(new Set(Object.values(driver.scheduler.tableSizes()))).toEqual(new Set([0]));
  });
});

test('the backlog and the idle executors are known, with what each still holds', () => {
  const driver = new Driver(['a']);
  const cached = rdd(3, [], { storageLevel: MEMORY });
  const reduced = shuffled(cached, 1);
  driver.submit(reduced);
  expect([driver.scheduler.pendingTasks, driver.scheduler.idleExecutors()]).toEqual([2, []]);
  const block = driver.cache(driver.running[0], cached);
  driver.finish();
  expect(driver.scheduler.idleExecutors()).toEqual([
    { executorId: 'a', holdsMapOutput: true, holdsCachedBlocks: true },
  ]);
  driver.send({ type: 'blockEvicted', executorId: 'a', ...block });
  driver.send({ type: 'shuffleReleased', shuffleId: shuffleIdOf(reduced), reachable: false });
  expect(driver.scheduler.idleExecutors()).toEqual([
    { executorId: 'a', holdsMapOutput: false, holdsCachedBlocks: false },
  ]);
});
