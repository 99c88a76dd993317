import type { MetricName } from '@firesteel/events';
import type { Job, Stage, StageExecutor, Task } from '@firesteel/status-store';
import type { ApplicationView } from '../application.ts';
import { apiTime, quantilesOf, shuffleReadBytes, sum } from '../measures.ts';
import { commonMetrics, taskData, taskSummaryData } from './task-data.ts';

export function completedIndicesOf(job: Job): number {
  return sum(job.completedIndicesByStage.values().map(({ size }) => size));
}

export function jobData(job: Job): object {
  return {
    jobId: job.id,
    name: job.name,
    description: job.description,
    submissionTime: apiTime(job.submissionTime),
    completionTime: apiTime(job.completionTime),
    stageIds: job.stageIds,
    jobGroup: job.group,
    jobTags: job.tags,
    status: job.status,
    numTasks: job.numTasks,
    numActiveTasks: job.tasks.RUNNING,
    numCompletedTasks: job.tasks.SUCCESS,
    numSkippedTasks: sum(job.skippedTasksByStage.values()),
    numFailedTasks: job.tasks.FAILED,
    numKilledTasks: job.tasks.KILLED,
    numCompletedIndices: completedIndicesOf(job),
    numActiveStages: job.activeStages,
    numCompletedStages: job.completedStageIds.size,
    numSkippedStages: job.skippedTasksByStage.size,
    numFailedStages: job.failedStages,
    killedTasksSummary: Object.fromEntries(job.killReasons),
  };
}

const METRICS_NAMED_ALIKE: readonly MetricName[] = [
  'inputBytes',
  'inputRecords',
  'outputBytes',
  'outputRecords',
  'shuffleRemoteBlocksFetched',
  'shuffleLocalBlocksFetched',
  'shuffleFetchWaitTime',
  'shuffleRemoteBytesRead',
  'shuffleRemoteBytesReadToDisk',
  'shuffleLocalBytesRead',
  'shuffleReadRecords',
  'shuffleRemoteReqsDuration',
  'shuffleWriteBytes',
  'shuffleWriteTime',
  'shuffleWriteRecords',
];

const UNUSED_PUSH_SHUFFLE = {
  shuffleCorruptMergedBlockChunks: 0,
  shuffleMergedFetchFallbackCount: 0,
  shuffleMergedRemoteBlocksFetched: 0,
  shuffleMergedLocalBlocksFetched: 0,
  shuffleMergedRemoteChunksFetched: 0,
  shuffleMergedLocalChunksFetched: 0,
  shuffleMergedRemoteBytesRead: 0,
  shuffleMergedLocalBytesRead: 0,
  shuffleMergedRemoteReqsDuration: 0,
  isShufflePushEnabled: false,
  shuffleMergersCount: 0,
};

export function stageData(stage: Stage): object {
  const { info, tasks, metrics } = stage;
  return {
    status: stage.status,
    stageId: info.stageId,
    attemptId: info.attemptId,
    numTasks: info.numTasks,
    numActiveTasks: tasks.RUNNING,
    numCompleteTasks: tasks.SUCCESS,
    numFailedTasks: tasks.FAILED,
    numKilledTasks: tasks.KILLED,
    numCompletedIndices: stage.completedIndices.size,
    submissionTime: apiTime(info.submissionTime),
    firstTaskLaunchedTime: apiTime(stage.firstLaunchTime),
    completionTime: apiTime(info.completionTime),
    failureReason: info.failureReason,
    ...commonMetrics((name) => metrics[name]),
    ...Object.fromEntries(METRICS_NAMED_ALIKE.map((name) => [name, metrics[name]])),
    shuffleReadBytes: shuffleReadBytes(metrics),
    ...UNUSED_PUSH_SHUFFLE,
    name: info.name,
    description: stage.description,
    details: info.details ?? '',
    schedulingPool: stage.pool,
    rddIds: info.rdds.map(({ id }) => id),
    accumulatorUpdates: [...stage.accumulators.values()],
    killedTasksSummary: Object.fromEntries(stage.killReasons),
    resourceProfileId: info.resourceProfileId ?? 0,
    peakExecutorMetrics: stage.peaks,
  };
}

function executorTotals({ taskTime, tasks, metrics }: StageExecutor): Record<string, number> {
  return {
    taskTime,
    failedTasks: tasks.FAILED,
    succeededTasks: tasks.SUCCESS,
    killedTasks: tasks.KILLED,
    inputBytes: metrics.inputBytes,
    inputRecords: metrics.inputRecords,
    outputBytes: metrics.outputBytes,
    outputRecords: metrics.outputRecords,
    shuffleRead: shuffleReadBytes(metrics),
    shuffleReadRecords: metrics.shuffleReadRecords,
    shuffleWrite: metrics.shuffleWriteBytes,
    shuffleWriteRecords: metrics.shuffleWriteRecords,
    memoryBytesSpilled: metrics.memoryBytesSpilled,
    diskBytesSpilled: metrics.diskBytesSpilled,
  };
}

/** Spark lists an executor under a stage once it has something to say of it. */
function reportedExecutors({ executors }: Stage): [string, StageExecutor][] {
  return [...executors].filter(
    ([, { tasks, isExcluded, peaks }]) => tasks.SUCCESS + tasks.FAILED + tasks.KILLED > 0 || isExcluded || peaks,
  );
}

export function stageDetails(stage: Stage, tasks: Task[], application: ApplicationView): object {
  const { RUNNING, SUCCESS, FAILED, KILLED } = stage.speculativeTasks;
  const numTasks = RUNNING + SUCCESS + FAILED + KILLED;
  const executors = reportedExecutors(stage).map(([id, executor]) => [
    id,
    {
      ...executorTotals(executor),
      isBlacklistedForStage: executor.isExcluded,
      isExcludedForStage: executor.isExcluded,
      peakMemoryMetrics: executor.peaks,
    },
  ]);
  return {
    tasks: Object.fromEntries(tasks.map((task) => [task.info.taskId, taskData(task, application)])),
    executorSummary: Object.fromEntries(executors),
    speculationSummary:
      numTasks === 0
        ? undefined
        : {
            numTasks,
            numActiveTasks: RUNNING,
            numCompletedTasks: SUCCESS,
            numFailedTasks: FAILED,
            numKilledTasks: KILLED,
          },
  };
}

export function stageSummaries(stage: Stage, quantiles: readonly number[]): object {
  const executors = reportedExecutors(stage).map(([, executor]) => executor);
  const distributions = (rows: Record<string, number>[]): object =>
    Object.fromEntries(
      Object.keys(rows[0] ?? {}).map((name) => [
        name,
        quantilesOf(
          rows.map((row) => row[name]),
          quantiles,
        ),
      ]),
    );
  return {
    taskMetricsDistributions: taskSummaryData(stage, quantiles),
    executorMetricsDistributions:
      executors.length === 0
        ? undefined
        : {
            quantiles,
            ...distributions(executors.map(executorTotals)),
            peakMemoryMetrics: distributions(executors.flatMap(({ peaks }) => (peaks ? [peaks] : []))),
          },
  };
}
