import { Conf, REDACTED, redactUrls } from '@firesteel/config';
import type { Properties, StorageLevelInfo } from '@firesteel/events';
import {
  blocksOf,
  sizeOf,
  type Application,
  type Block,
  type Executor,
  type PersistedRdd,
  type StatusStore,
} from '@firesteel/status-store';
import type { ApplicationView } from '../application.ts';
import type { ProcessStack } from '../controls.ts';
import { apiTime, byText, shuffleReadBytes } from '../measures.ts';

export interface Attempt extends Application {
  lastUpdated: number;
  duration: number;
}

export function attemptData({
  attemptId,
  startTime,
  endTime,
  lastUpdated,
  duration,
  user,
  version = '',
}: Attempt): object {
  return {
    attemptId,
    startTime: apiTime(startTime),
    endTime: apiTime(endTime ?? -1),
    lastUpdated: apiTime(lastUpdated),
    duration,
    sparkUser: user,
    completed: endTime !== undefined,
    appSparkVersion: version,
    startTimeEpoch: startTime,
    endTimeEpoch: endTime ?? -1,
    lastUpdatedEpoch: lastUpdated,
  };
}

export function applicationData(attempts: Attempt[]): object {
  return { id: attempts[0].id, name: attempts[0].name, attempts: attempts.map(attemptData) };
}

export function executorData(executor: Executor, { store, now }: ApplicationView): object {
  const { tasks, metrics, capacity, used, peaks, removal } = executor;
  const cpusPerTask = Number(store.environment?.sparkProperties['spark.task.cpus']) || 1;
  const excludedInStages = [...executor.excludedInStages].sort((a, b) => a - b);
  // For the driver, Spark reports the life of its process instead of the sum of its tasks.
  const application = executor.id === 'driver' ? store.application : undefined;
  return {
    id: executor.id,
    hostPort: executor.address,
    isActive: !removal,
    rddBlocks: executor.rddBlocks,
    memoryUsed: used.onHeap + used.offHeap,
    diskUsed: used.disk,
    totalCores: executor.totalCores,
    maxTasks: Math.floor(executor.totalCores / cpusPerTask),
    activeTasks: tasks.RUNNING,
    failedTasks: tasks.FAILED,
    completedTasks: tasks.SUCCESS,
    totalTasks: executor.totalTasks,
    totalDuration: application ? (application.endTime ?? now()) - application.startTime : executor.taskTime,
    totalGCTime: (application && peaks?.TotalGCTime) ?? metrics.gcTime,
    totalInputBytes: metrics.inputBytes,
    totalShuffleRead: shuffleReadBytes(metrics),
    totalShuffleWrite: metrics.shuffleWriteBytes,
    maxMemory: capacity ? capacity.onHeap + capacity.offHeap : 0,
    addTime: apiTime(executor.addTime),
    removeTime: apiTime(removal?.time),
    removeReason: removal?.reason,
    executorLogs: executor.logUrls,
    memoryMetrics: capacity && {
      usedOnHeapStorageMemory: used.onHeap,
      usedOffHeapStorageMemory: used.offHeap,
      totalOnHeapStorageMemory: capacity.onHeap,
      totalOffHeapStorageMemory: capacity.offHeap,
    },
    peakMemoryMetrics: peaks,
    attributes: executor.attributes,
    resources: {},
    resourceProfileId: executor.resourceProfileId,
    isBlacklisted: executor.isExcluded,
    isExcluded: executor.isExcluded,
    blacklistedInStages: excludedInStages,
    excludedInStages,
  };
}

export function allExecutorsData(application: ApplicationView): object[] {
  const executors = application.store.executors.all().sort((a, b) => byText(a.id, b.id));
  return executors.map((executor) => executorData(executor, application));
}

export function threadData({ pid, taskId, frames, error }: ProcessStack): object {
  return {
    threadId: pid,
    threadName: taskId === undefined ? 'Idle task process' : `Task process for task ${taskId}`,
    threadState: frames.length > 0 ? 'RUNNABLE' : 'WAITING',
    stackTrace: {
      elems: frames.map(({ functionName, url, line, column }) => `${functionName}(${url}:${line}:${column})\n`),
    },
    error,
  };
}

export function describeLevel({ useDisk, useMemory, useOffHeap, deserialized, replication }: StorageLevelInfo): string {
  const memory = useOffHeap ? 'Memory (off heap) ' : 'Memory ';
  return `${useDisk ? 'Disk ' : ''}${useMemory ? memory : ''}${deserialized ? 'Deserialized' : 'Serialized'} ${replication}x Replicated`;
}

export interface PartitionData {
  blockName: string;
  storageLevel: string;
  memoryUsed: number;
  diskUsed: number;
  executors: string[];
}

export function partitionsData({ partitions, storageLevel: asked }: PersistedRdd): PartitionData[] {
  return [...partitions].map(([blockName, copies]) => {
    const { memory, disk } = sizeOf(copies.values());
    const actual = { ...asked, useDisk: disk > 0, useMemory: memory > 0, replication: copies.size };
    return {
      blockName,
      storageLevel: describeLevel({ ...actual, deserialized: asked.deserialized && memory > 0 }),
      memoryUsed: memory,
      diskUsed: disk,
      executors: [...copies.keys()].map(({ id }) => id),
    };
  });
}

export function blocksByExecutor({ partitions }: PersistedRdd): [Executor, Block[]][] {
  const copies = partitions.values().flatMap((partition) => partition.entries());
  return [...Map.groupBy(copies, ([executor]) => executor)]
    .map(([executor, entries]): [Executor, Block[]] => [executor, entries.map(([, block]) => block)])
    .sort(([a], [b]) => a.id.localeCompare(b.id, 'en', { numeric: true }));
}

function distributionData([{ address, capacity, usedAtLastCaching: used }, blocks]: [Executor, Block[]]): object {
  const { memory, disk } = sizeOf(blocks);
  const offHeap = sizeOf(blocks.filter(({ isOffHeap }) => isOffHeap)).memory;
  const onHeapMemoryRemaining = (capacity?.onHeap ?? 0) - used.onHeap;
  const offHeapMemoryRemaining = (capacity?.offHeap ?? 0) - used.offHeap;
  return {
    address,
    memoryUsed: memory,
    memoryRemaining: onHeapMemoryRemaining + offHeapMemoryRemaining,
    diskUsed: disk,
    onHeapMemoryUsed: memory - offHeap,
    offHeapMemoryUsed: offHeap,
    onHeapMemoryRemaining,
    offHeapMemoryRemaining,
  };
}

export function rddData(rdd: PersistedRdd): object {
  const { memory, disk } = sizeOf(blocksOf(rdd));
  return {
    id: rdd.info.id,
    name: rdd.info.name,
    numPartitions: rdd.info.numPartitions,
    numCachedPartitions: rdd.partitions.size,
    storageLevel: describeLevel(rdd.storageLevel),
    memoryUsed: memory,
    diskUsed: disk,
    dataDistribution: rdd.partitions.size > 0 ? blocksByExecutor(rdd).map(distributionData) : undefined,
    partitions: partitionsData(rdd),
  };
}

export function cachedRdds({ cache }: StatusStore): PersistedRdd[] {
  return [...cache.rdds.values()].filter(({ partitions }) => partitions.size > 0).sort((a, b) => a.info.id - b.info.id);
}

const SECRET = new Conf().get('spark.redaction.regex');

function sortedPairs(properties: Properties = {}): [string, string][] {
  return Object.entries(properties).sort(([a], [b]) => byText(a, b));
}

/** The writer of a log redacts it, but that may have been any program. */
export function redactedPairs(properties: Properties | undefined): [string, string][] {
  return sortedPairs(properties).map(([name, value]) => [
    name,
    SECRET.test(name) || SECRET.test(value) ? REDACTED : redactUrls(value),
  ]);
}

export function environmentData({ environment, resourceProfiles }: StatusStore): object {
  const camelCase = (name: string): string => name.replaceAll(' ', '').replace(/^./, (first) => first.toLowerCase());
  return {
    runtime: Object.fromEntries(sortedPairs(environment?.runtime).map(([name, value]) => [camelCase(name), value])),
    sparkProperties: redactedPairs(environment?.sparkProperties),
    hadoopProperties: redactedPairs(environment?.hadoopProperties),
    systemProperties: redactedPairs(environment?.systemProperties),
    metricsProperties: redactedPairs(environment?.metricsProperties),
    classpathEntries: sortedPairs(environment?.classpathEntries).map(([entry, source]) => [redactUrls(entry), source]),
    resourceProfiles: [...resourceProfiles.values()].map(({ id, executorResources, taskResources }) => ({
      id,
      executorResources,
      taskResources,
    })),
  };
}
