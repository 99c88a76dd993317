import { emptyTaskMetrics, taskErrorMessage, type MetricName, type TaskEnd, type TaskMetrics } from '@firesteel/events';
import type { Stage, Task } from '@firesteel/status-store';
import type { ApplicationView } from '../application.ts';
import {
  apiTime,
  durationOf,
  gettingResultTime,
  quantilesOf,
  schedulerDelay,
  shuffleReadBytes,
  taskDuration,
} from '../measures.ts';

const NO_METRICS: Readonly<TaskMetrics> = emptyTaskMetrics();

/** The metrics that tasks, stages and summaries all name alike. */
export function commonMetrics<T>(get: (name: MetricName) => T): Record<string, T> {
  return {
    executorDeserializeTime: get('executorDeserializeTime'),
    executorDeserializeCpuTime: get('executorDeserializeCpuTime'),
    executorRunTime: get('executorRunTime'),
    executorCpuTime: get('executorCpuTime'),
    resultSize: get('resultSize'),
    jvmGcTime: get('gcTime'),
    resultSerializationTime: get('resultSerializationTime'),
    memoryBytesSpilled: get('memoryBytesSpilled'),
    diskBytesSpilled: get('diskBytesSpilled'),
    peakExecutionMemory: get('peakExecutionMemory'),
  };
}

function inputAndOutput<T>(get: (name: MetricName) => T): object {
  return {
    inputMetrics: { bytesRead: get('inputBytes'), recordsRead: get('inputRecords') },
    outputMetrics: { bytesWritten: get('outputBytes'), recordsWritten: get('outputRecords') },
  };
}

function shuffleFetches<T>(get: (name: MetricName) => T): object {
  return {
    remoteBlocksFetched: get('shuffleRemoteBlocksFetched'),
    localBlocksFetched: get('shuffleLocalBlocksFetched'),
    fetchWaitTime: get('shuffleFetchWaitTime'),
    remoteBytesRead: get('shuffleRemoteBytesRead'),
    remoteBytesReadToDisk: get('shuffleRemoteBytesReadToDisk'),
    remoteReqsDuration: get('shuffleRemoteReqsDuration'),
  };
}

/** Push-based shuffle exists only on YARN's shuffle service. Clients expect its fields all the same. */
function unusedPushMetrics<T>(zero: T): Record<string, T> {
  const merged = ['BlocksFetched', 'ChunksFetched', 'BytesRead'].flatMap((name) => [
    `remoteMerged${name}`,
    `localMerged${name}`,
  ]);
  const names = ['corruptMergedBlockChunks', 'mergedFetchFallbackCount', ...merged, 'remoteMergedReqsDuration'];
  return Object.fromEntries(names.map((name) => [name, zero]));
}
const UNUSED_PUSH_METRICS = unusedPushMetrics(0);

function taskMetricsData(metrics: Readonly<TaskMetrics>): object {
  const get = (name: MetricName): number => metrics[name];
  return {
    ...commonMetrics(get),
    ...inputAndOutput(get),
    shuffleReadMetrics: {
      ...shuffleFetches(get),
      localBytesRead: metrics.shuffleLocalBytesRead,
      recordsRead: metrics.shuffleReadRecords,
      shufflePushReadMetrics: UNUSED_PUSH_METRICS,
    },
    shuffleWriteMetrics: {
      bytesWritten: metrics.shuffleWriteBytes,
      writeTime: metrics.shuffleWriteTime,
      recordsWritten: metrics.shuffleWriteRecords,
    },
  };
}

export function taskData(task: Task, { store, now }: ApplicationView): object {
  const { info, status, end } = task;
  return {
    taskId: info.taskId,
    index: info.index,
    attempt: info.attempt,
    partitionId: info.partitionId,
    launchTime: apiTime(info.launchTime),
    resultFetchStart: apiTime(end?.gettingResultTime),
    duration: taskDuration(task, now()),
    executorId: info.executorId,
    host: info.host,
    status,
    taskLocality: info.locality,
    speculative: info.speculative,
    accumulatorUpdates: end?.accumulables ?? [],
    errorMessage: end && taskErrorMessage(end.reason),
    taskMetrics: end && taskMetricsData(end.metrics ?? NO_METRICS),
    executorLogs: store.executors.get(info.executorId)?.logUrls ?? {},
    schedulerDelay: end ? schedulerDelay(end) : 0,
    gettingResultTime: end ? gettingResultTime(end) : 0,
  };
}

/** Spark sorts tasks that did not succeed below all others, the longest first. */
export function runTimeRank({ status, end }: Task): number {
  const runTime = end?.metrics?.executorRunTime ?? 0;
  return status === 'SUCCESS' ? runTime : -1 - runTime;
}

/** Quantiles as Spark's API gives them, or undefined before any task has succeeded. */
export function taskSummaryData(stage: Stage, quantiles: readonly number[]): object | undefined {
  const tasks = [...stage.retainedTasks.values()];
  const ends = tasks.flatMap(({ end }) => end ?? []);
  const successes = ends.filter(({ reason }) => reason.kind === 'Success');
  if (successes.length === 0) return undefined;
  const ofSuccesses = (measure: (metrics: TaskMetrics) => number): number[] =>
    quantilesOf(
      successes.map(({ metrics = NO_METRICS }) => measure(metrics)),
      quantiles,
    );
  // For these Spark ranks the failed tasks too, though it counts only those that succeeded.
  const ofAll = (measure: (end: TaskEnd) => number): number[] =>
    quantilesOf(ends.map(measure), quantiles, successes.length);
  const get = (name: MetricName): number[] => ofSuccesses((metrics) => metrics[name]);
  return {
    quantiles,
    duration: ofAll(durationOf),
    gettingResultTime: ofAll(gettingResultTime),
    schedulerDelay: ofAll(schedulerDelay),
    ...commonMetrics(get),
    ...inputAndOutput(get),
    shuffleReadMetrics: {
      readBytes: ofSuccesses(shuffleReadBytes),
      readRecords: get('shuffleReadRecords'),
      totalBlocksFetched: ofSuccesses(
        (metrics) => metrics.shuffleLocalBlocksFetched + metrics.shuffleRemoteBlocksFetched,
      ),
      ...shuffleFetches(get),
      shufflePushReadMetricsDist: unusedPushMetrics(quantiles.map(() => 0)),
    },
    shuffleWriteMetrics: {
      writeBytes: get('shuffleWriteBytes'),
      writeRecords: get('shuffleWriteRecords'),
      writeTime: get('shuffleWriteTime'),
    },
  };
}
