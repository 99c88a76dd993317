import {
  emptyTaskMetrics,
  type ListenerEvent,
  type StageInfo,
  type TaskEndReason,
  type TaskInfo,
  type TaskMetrics,
} from '../index.ts';

const blockManager = { executorId: '0', host: 'a', port: 7 };
const storageLevel = { useDisk: true, useMemory: true, useOffHeap: false, deserialized: false, replication: 1 };
const stage: StageInfo = {
  stageId: 1,
  attemptId: 2,
  name: 'map at "job".ts:3 ✓',
  numTasks: 4,
  parentIds: [0],
  rdds: [
    {
      id: 5,
      name: 'rows',
      scope: { id: '1', name: 'map' },
      callSite: 'map at job.ts:3',
      parentIds: [4],
      numPartitions: 4,
      storageLevel,
    },
  ],
  submissionTime: 20,
};
const task: TaskInfo = {
  taskId: 9,
  index: 1,
  attempt: 0,
  partitionId: 3,
  launchTime: 21,
  executorId: '0',
  host: 'a',
  locality: 'ANY',
  speculative: true,
};
export const distinctMetrics = Object.fromEntries(
  Object.keys(emptyTaskMetrics()).map((name, index) => [name, index + 1]),
) as TaskMetrics;
const reasons: TaskEndReason[] = [
  { kind: 'Success' },
  { kind: 'Resubmitted' },
  { kind: 'ExceptionFailure', className: 'Error', description: 'no', stack: 'Error: no\n  at job.ts:3' },
  { kind: 'FetchFailed', address: blockManager, shuffleId: 1, mapId: 2, mapIndex: 3, reduceId: 4, message: 'gone' },
  { kind: 'ExecutorLostFailure', executorId: '0', exitCausedByApp: false, lossReason: 'killed' },
  { kind: 'TaskKilled', killReason: 'cancelled' },
  { kind: 'TaskCommitDenied', jobId: 1, partitionId: 2, attempt: 3 },
];
const attempt = { stageId: 1, stageAttemptId: 2, task };

/** Every kind of event that Firesteel writes. */
export const SAMPLE_EVENTS: ListenerEvent[] = [
  {
    type: 'environmentUpdate',
    runtime: { 'Node Version': '26' },
    sparkProperties: { a: 'b' },
    systemProperties: {},
    hadoopProperties: {},
    metricsProperties: {},
    classpathEntries: {},
  },
  { type: 'applicationStart', time: 1, appId: 'app', appName: 'sample', user: 'spark' },
  { type: 'executorAdded', time: 2, executorId: '0', host: 'a', totalCores: 2, logUrls: {} },
  { type: 'blockManagerAdded', time: 3, blockManager, maxMemory: 100, maxOffHeapMemory: 0 },
  { type: 'jobStart', time: 10, jobId: 0, stages: [stage], properties: { 'spark.job.description': 'count tokens' } },
  { type: 'stageSubmitted', stage, properties: {} },
  { type: 'taskStart', ...attempt },
  ...reasons.map((reason): ListenerEvent => ({
    type: 'taskEnd',
    ...attempt,
    time: 30,
    taskType: 'ResultTask',
    reason,
    metrics: distinctMetrics,
    accumulables: [{ id: 1, name: 'rows', update: '1', value: '2' }],
  })),
  { type: 'blockUpdated', blockManager, blockId: 'rdd_5_0', storageLevel, memorySize: 5, diskSize: 6 },
  { type: 'blockUpdated', blockManager, blockId: 'rdd_5_0', memorySize: 0, diskSize: 0 },
  { type: 'excluded', time: 31, target: { executorId: '0' }, failures: 2, stage: { stageId: 1, attemptId: 2 } },
  { type: 'excluded', time: 32, target: { host: 'a' }, failures: 1 },
  { type: 'unexcluded', time: 33, target: { host: 'a' } },
  {
    type: 'stageCompleted',
    stage: { ...stage, completionTime: 40, failureReason: 'no', accumulables: [{ id: 1, name: 'rows', value: '2' }] },
  },
  { type: 'jobEnd', time: 41, jobId: 0, failure: { message: 'no' } },
  { type: 'jobEnd', time: 42, jobId: 1 },
  { type: 'unpersistRdd', rddId: 5 },
  { type: 'executorRemoved', time: 50, executorId: '0', reason: 'done' },
  { type: 'applicationEnd', time: 60, exitCode: 0 },
];
