import type { TaskEndReason } from '@firesteel/events';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ScriptedApplication } from './testing/scripted-application.ts';

const REASONS: Record<string, TaskEndReason> = {
  SUCCESS: { kind: 'Success' },
  FAILED: { kind: 'ExceptionFailure', className: 'Error', description: 'no' },
  KILLED: { kind: 'TaskKilled', killReason: 'cancelled' },
};

test('totals are exact however tasks overlap and however few are retained', async () => {
  const task = fc.record({
    outcome: fc.constantFrom(...Object.keys(REASONS)),
    index: fc.nat(70),
    bytes: fc.nat(9),
    overlap: fc.nat(3),
  });
  const property = fc.property(
    fc.array(task, { maxLength: 200, size: 'max' }),
    fc.integer({ min: 1, max: 50 }),
    (tasks, limit) => {
      const app = new ScriptedApplication({ 'spark.ui.retainedTasks': limit });
      const info = app.stage(71);
      const jobId = app.startJob([info]);
      app.submit(info);
      const running: (() => void)[] = [];
      for (const { outcome, index, bytes, overlap } of tasks) {
        const end = app.launch(info, index);
        running.push(() => end(REASONS[outcome], { inputBytes: bytes }));
        while (running.length > overlap) running.shift()!();
      }
      // Some tasks outlive their stage and job, as after a kill.
      app.complete(info, 'killed');
      app.endJob(jobId, 'killed');
      for (const end of running) end();

      const { SUCCESS = [], FAILED = [], KILLED = [] } = Object.groupBy(tasks, ({ outcome }) => outcome);
      const want = { RUNNING: 0, SUCCESS: SUCCESS.length, FAILED: FAILED.length, KILLED: KILLED.length };
      const stage = app.store.work.stage(0, 0)!;
      for (const holder of [stage, app.store.work.jobs.get(jobId), app.store.executors.get('0')])
        expect(holder!.tasks).toEqual(want);
      expect(stage.metrics.inputBytes).toBe(tasks.reduce((sum, { bytes }) => sum + bytes, 0));
      expect(stage.completedIndices.size).toBe(new Set(SUCCESS.map(({ index }) => index)).size);
      expect(stage.retainedTasks.size).toBeLessThanOrEqual(limit);
      expect(stage.isSettled).toBe(true);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test('the oldest jobs, stages and removed executors go, and what runs stays', () => {
  const app = new ScriptedApplication({
    'spark.ui.retainedJobs': 3,
    'spark.ui.retainedStages': 2,
    'spark.ui.retainedDeadExecutors': 1,
  });
  const long = app.stage(1);
  app.startJob([long]);
  app.submit(long);
  for (let round = 1; round <= 6; round++) {
    app.run([{}]);
    app.addExecutor(String(round));
    app.store.apply({ type: 'executorRemoved', time: app.time, executorId: String(round), reason: 'idle' });
  }
  const { work, executors } = app.store;
  expect([...work.jobs.keys()]).toEqual([0, 5, 6]);
  expect(work.stages().map(({ info }) => info.stageId)).toEqual([6, 5, 0]);
  expect(executors.all().map(({ id }) => id)).toEqual(['0', '6']);
  expect([work.endedJobs, work.endedStages]).toEqual([{ SUCCEEDED: 6 }, { COMPLETE: 6 }]);
});

test('a stage that ran for one job stays complete when another job skips it', () => {
  const app = new ScriptedApplication();
  const [shared, unneeded] = [app.stage(1), app.stage(5)];
  app.run([{}], {}, shared);
  app.endJob(app.startJob([shared, unneeded]));
  expect(app.store.work.stages().map(({ status }) => status)).toEqual(['SKIPPED', 'COMPLETE']);
  expect([...app.store.work.jobs.get(1)!.skippedTasksByStage]).toEqual([
    [0, 1],
    [1, 5],
  ]);
});

test('a job that joins a running stage never counts below zero', () => {
  const app = new ScriptedApplication();
  const shared = app.stage(1);
  app.startJob([shared]);
  app.submit(shared);
  const end = app.launch(shared, 0);
  const late = app.startJob([shared]);
  end();
  app.complete(shared);
  expect(app.store.work.jobs.get(late)).toMatchObject({ activeStages: 0, tasks: { RUNNING: 0, SUCCESS: 1 } });
});

test('the status tracker finds jobs by group', () => {
  const app = new ScriptedApplication();
  for (const group of ['a', undefined, 'a']) app.run([{}], group ? { 'spark.jobGroup.id': group } : {});
  expect(['a', null, 'b'].map((group) => app.store.getJobIdsForGroup(group))).toEqual([[2, 0], [1], []]);
  expect([app.store.getJobInfo(2), app.store.getJobInfo(3)]).toEqual([
    { jobId: 2, stageIds: [2], status: 'SUCCEEDED' },
    null,
  ]);
});

test('cached sizes follow spills, drops, lost executors and unpersist', () => {
  const app = new ScriptedApplication();
  const { store } = app;
  const level = { useMemory: true, useDisk: false, deserialized: false, replication: 1 };
  app.addExecutor('1');
  app.submit(app.stage(3, 'count', [{ id: 7, name: 'rows', parentIds: [], numPartitions: 3, storageLevel: level }]));
  const put = (executorId: string, partition: number, storageLevel?: typeof level) =>
    store.apply({
      type: 'blockUpdated',
      blockManager: { executorId, host: 'a', port: 1 },
      blockId: `rdd_7_${partition}`,
      storageLevel,
      memorySize: 100,
      diskSize: 40,
    });
  const size = () => Object.values(store.getCachedSize(7));

  for (const [executorId, partition] of [
    ['0', 0],
    ['0', 0],
    ['0', 1],
    ['1', 2],
  ] as const)
    put(executorId, partition, level);
  expect(size()).toEqual([3, 300, 0]);
  put('0', 0, { ...level, useMemory: false, useDisk: true });
  expect(size()).toEqual([3, 200, 40]);
  put('0', 1);
  store.apply({ type: 'executorRemoved', time: app.time, executorId: '1', reason: 'lost' });
  expect(size()).toEqual([1, 0, 40]);
  store.apply({ type: 'unpersistRdd', rddId: 7 });
  expect(size()).toEqual([0, 0, 0]);
  expect(store.executors.get('0')).toMatchObject({ rddBlocks: 0, used: { onHeap: 0, disk: 0 } });
});
