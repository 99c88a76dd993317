import { describe, expect, test } from 'vitest';
import { Driver } from './testing/driver.ts';
import { MEMORY, rdd, shuffled, shuffleIdOf } from './testing/lineage.ts';
import { on, reducing } from './testing/scenes.ts';

describe('lost output and late messages', () => {
  test("a fetch failure makes a zombie, drops its server's outputs, and reruns only what is missing after 200 ms", () => {
    const { driver, job } = reducing({ reducers: 10 });
    driver.succeed(driver.task(1, 1));
    driver.failFetch(driver.task(1, 0), 1);
    driver.finish();
    driver.wait(199);
    expect(driver.active).toEqual([]);
    driver.wait(1);
    expect(driver.active).toEqual(['0.1:1']);
    driver.succeedRunning();
    expect(driver.active).toEqual(['1.1:0', '1.1:9']);
    driver.finish();
    expect(driver.outcome(job)).toBe('succeeded');
  });

  test('many fetch failures in one attempt are one stage failure, one resubmission and no task failure', () => {
    const settings = { 'spark.task.maxFailures': 1, 'spark.stage.maxConsecutiveAttempts': 2 };
    const { driver, job } = reducing({ settings });
    for (const task of driver.running) driver.failFetch(task, task.partition % 2);
    driver.wait(1000);
    expect(driver.active).toEqual(['0.1:0', '0.1:1']);
    driver.finish();
    expect(driver.of('stageBegan')).toHaveLength(4);
    expect(driver.outcome(job)).toBe('succeeded');
  });

  test("an older attempt's fetch failure is ignored", () => {
    const { driver, job } = reducing({ reducers: 2 });
    const late = driver.task(1, 1);
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    driver.succeed(driver.task(0, 0));
    driver.failFetch(late, 1);
    driver.wait(1000);
    driver.finish();
    expect(driver.launched.slice(4)).toEqual(['0.1:0', '1.1:0', '1.1:1']);
    expect(driver.outcome(job)).toBe('succeeded');
  });

  test('a failure to fetch an output that has been replaced does not drop the replacement', () => {
    const { driver } = reducing({ reducers: 2 });
    const late = driver.task(1, 1);
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    driver.failFetch(late);
    driver.succeedRunning();
    expect(driver.active).toEqual(['1.1:0', '1.1:1']);
  });

  test('four failed attempts of a stage in a row abort its job', () => {
    const { driver, job } = reducing({ reducers: 1 });
    for (let attempt = 0; attempt < 4; attempt++) {
      expect(driver.outcome(job)).toBeUndefined();
      driver.failFetch(driver.task(1, 0));
      driver.wait(200);
      driver.succeedRunning();
    }
    expect(driver.outcome(job)).toBe(
      'Job aborted due to stage failure: ResultStage 1 (test at job.ts:1) has failed the maximum allowable number of times: 4. Most recent failure reason: no file',
    );
  });

  test("a success clears a stage's failures, and stages count separately", () => {
    const driver = new Driver();
    const job = driver.submit(shuffled(shuffled(rdd(1), 1), 1));
    for (const failing of [1, 1, 1, 2, 1, 1, 1, 2, 2]) {
      while (driver.running[0].stageId !== failing) driver.succeedRunning();
      driver.failFetch(driver.running[0]);
      driver.wait(200);
    }
    driver.finish();
    expect(driver.outcome(job)).toBe('succeeded');
  });

  test('spark.stage.maxAttempts bounds the attempts of a stage in all', () => {
    const { driver, job } = reducing({ reducers: 1, settings: { 'spark.stage.maxAttempts': 1 } });
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    expect(driver.outcome(job)).toContain('spark.stage.maxAttempts');
  });

  test.for([
    { cached: false, want: ['0.1:0', '1.1:0', '2.1:0', '3.1:0'] },
    { cached: true, want: ['1.1:0', '2.1:0', '3.1:0'] },
  ])('chained shuffles rerun from the earliest gap, stopping at cached data (cached: $cached)', ({ cached, want }) => {
    const driver = new Driver();
    const middle = shuffled(rdd(1), 1, { storageLevel: MEMORY });
    driver.submit(shuffled(shuffled(middle, 1), 1));
    driver.succeedRunning();
    if (cached) driver.cache(driver.running[0], middle);
    driver.succeedRunning();
    driver.succeedRunning();
    driver.failFetch(driver.task(3, 0));
    driver.wait(200);
    driver.finish();
    expect(driver.launched.slice(4)).toEqual(want);
  });

  test('a cached block that cannot be read uncovers the stage behind it, and is no stage failure', () => {
    const driver = new Driver(['a'], { 'spark.stage.maxConsecutiveAttempts': 1 });
    const cached = shuffled(rdd(1), 1, { storageLevel: MEMORY });
    const shuffleId = shuffleIdOf(cached);
    driver.submit(cached);
    driver.succeedRunning();
    driver.cache(driver.running[0], cached);
    driver.finish();
    driver.send({ type: 'shuffleReleased', shuffleId, reachable: true });
    const job = driver.submit(cached);
    driver.end(driver.running[0], { kind: 'fetchFailed', shuffleId, message: 'no block' });
    driver.wait(200);
    driver.finish();
    expect(driver.launched.slice(2)).toEqual(['3.0:0', '2.0:0', '3.1:0']);
    expect(driver.outcome(job)).toBe('succeeded');
  });

  test('a fetch failure that names only its shuffle reruns all of it', () => {
    const { driver, reduced } = reducing({ reducers: 1 });
    driver.end(driver.task(1, 0), { kind: 'fetchFailed', shuffleId: shuffleIdOf(reduced), message: 'no folder' });
    driver.wait(200);
    expect(driver.active).toEqual(['0.1:0', '0.1:1']);
  });

  test("a lost executor's running and finished maps return to pending, and those of others do not", () => {
    const driver = new Driver(['a:4', 'b:4']);
    driver.submit(shuffled(on(['a', 'a', 'b', 'b']), 1));
    driver.succeed(driver.task(0, 0));
    driver.succeed(driver.task(0, 2));
    driver.loseExecutor('a');
    expect(driver.active).toEqual(['0.0:0', '0.0:1', '0.0:3']);
  });

  test('a map success from a lost executor is not registered', () => {
    const driver = new Driver(['a', 'b']);
    driver.submit(shuffled(on(['a']), 1));
    const late = driver.task(0, 0);
    driver.loseExecutor('a');
    expect(driver.succeed(late)).toEqual([]);
    driver.succeedRunning();
    expect([...driver.began(driver.task(1, 0)).mapOutputs.values()][0][0].executorId).toBe('b');
  });

  test("a map launched before its executor's files were given up reruns, and one launched after counts", () => {
    const { driver } = reducing({ reducers: 1 });
    const other = driver.submit(shuffled(on(['a']), 1));
    driver.failFetch(driver.task(1, 0));
    driver.succeed(driver.task(2, 0));
    expect(driver.task(2, 0)).toMatchObject({ executorId: 'a', attemptNumber: 1 });
    driver.finish();
    expect(driver.outcome(other)).toBe('succeeded');
  });

  test('a map stage that ends with gaps is resubmitted for them before its child starts', () => {
    const { driver } = reducing({ reducers: 1 });
    driver.failFetch(driver.task(1, 0), 0);
    driver.wait(200);
    driver.loseExecutor('b');
    driver.succeedRunning();
    expect(driver.active).toEqual(['0.2:1']);
    driver.succeedRunning();
    expect(driver.active).toEqual(['1.1:0']);
  });

  test("a zombie's success is done in every attempt, begun or not", () => {
    const driver = new Driver(['a', 'b:8']);
    driver.submit(shuffled(shuffled(on(['a']), 3, { preferredLocations: () => ['host-b'] }), 1));
    driver.succeedRunning();
    const [failing, early, late] = driver.running;
    driver.failFetch(failing);
    driver.succeed(early);
    driver.wait(200);
    driver.succeed(driver.task(0, 0));
    expect(driver.active).toEqual(['1.0:2', '1.1:0', '1.1:2']);
    driver.succeed(late);
    expect(driver.killed).toEqual(['1.1:2']);
    driver.succeed(driver.task(1, 0));
    expect(driver.active).toContain('2.0:0');
  });

  test('the caller sees only the first of two successes of a partition', () => {
    const { driver, job } = reducing({ reducers: 2 });
    const zombie = driver.task(1, 1);
    driver.failFetch(driver.task(1, 0));
    driver.wait(200);
    driver.succeed(driver.task(0, 0));
    driver.succeed(driver.task(1, 1));
    driver.succeed(zombie);
    driver.finish();
    expect(driver.results(job)).toEqual(['1.1:0', '1.1:1']);
  });
});
