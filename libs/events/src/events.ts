// Times are milliseconds since the epoch. An event is never changed once it is posted, since listeners read it later.
import type { TaskMetrics } from './task-metrics.ts';

export type Properties = Readonly<Record<string, string>>;

export interface StorageLevelInfo {
  useDisk: boolean;
  useMemory: boolean;
  useOffHeap?: boolean;
  deserialized: boolean;
  replication: number;
}

export interface RddInfo {
  id: number;
  /** The name that the user set, else the operator's. */
  name: string;
  /** In logs of Apache Spark: the operator that the user called. RDDs made by one call share the id. */
  scope?: { id: string; name: string };
  /** Such as `map at job.ts:12`. */
  callSite?: string;
  parentIds: readonly number[];
  numPartitions: number;
  /** Absent unless the RDD is persisted. */
  storageLevel?: StorageLevelInfo;
}

/** A named accumulator: `update` is one task's part, and `value` the total so far. */
export interface AccumulableInfo {
  id: number;
  name: string;
  update?: string;
  value: string;
}

export interface StageInfo {
  stageId: number;
  attemptId: number;
  /** The call site, such as `collect at job.ts:14`. */
  name: string;
  /** The stack of the call site. */
  details?: string;
  /** The tasks of this attempt. */
  numTasks: number;
  /** The stage's last RDD first. */
  rdds: readonly RddInfo[];
  parentIds: readonly number[];
  submissionTime?: number;
  completionTime?: number;
  failureReason?: string;
  accumulables?: readonly AccumulableInfo[];
  resourceProfileId?: number;
}

export type TaskLocality = 'PROCESS_LOCAL' | 'NODE_LOCAL' | 'NO_PREF' | 'RACK_LOCAL' | 'ANY';

/** What is known of a task attempt at its launch. Its start and end events can share one object. */
export interface TaskInfo {
  taskId: number;
  /** The position in the stage attempt's task set. */
  index: number;
  attempt: number;
  partitionId: number;
  launchTime: number;
  executorId: string;
  host: string;
  locality: TaskLocality;
  speculative: boolean;
}

export interface BlockManagerId {
  executorId: string;
  host: string;
  port: number;
}

export type TaskEndReason =
  | { kind: 'Success' }
  /** `stack` starts with the class name and description, as `Error.stack` does. */
  | { kind: 'ExceptionFailure'; className: string; description: string; stack?: string }
  | {
      kind: 'FetchFailed';
      address?: BlockManagerId;
      shuffleId: number;
      mapId?: number;
      mapIndex: number;
      reduceId: number;
      message: string;
    }
  | { kind: 'ExecutorLostFailure'; executorId: string; exitCausedByApp: boolean; lossReason?: string }
  | { kind: 'TaskKilled'; killReason: string }
  | { kind: 'TaskCommitDenied'; jobId: number; partitionId: number; attempt: number }
  /** A second end of a map task that had succeeded, and whose output is lost while its stage still runs. */
  | { kind: 'Resubmitted' }
  | { kind: 'TaskResultLost' }
  | { kind: 'UnknownReason' };

export interface ApplicationStart {
  type: 'applicationStart';
  time: number;
  appId: string;
  appName: string;
  user: string;
  attemptId?: string;
  driverLogs?: Properties;
}

export interface ApplicationEnd {
  type: 'applicationEnd';
  time: number;
  exitCode?: number;
}

/** The values must be redacted already. */
export interface EnvironmentUpdate {
  type: 'environmentUpdate';
  /** Such as `Node Version` and `Node Home`. */
  runtime: Properties;
  sparkProperties: Properties;
  systemProperties: Properties;
  hadoopProperties?: Properties;
  metricsProperties?: Properties;
  classpathEntries?: Properties;
}

export interface JobStart {
  type: 'jobStart';
  time: number;
  jobId: number;
  /** Every stage that the job depends on, those that will be skipped too. */
  stages: readonly StageInfo[];
  /** Such as `spark.jobGroup.id`, `spark.job.description`, `spark.job.tags` and `spark.scheduler.pool`. */
  properties?: Properties;
}

export interface JobEnd {
  type: 'jobEnd';
  time: number;
  jobId: number;
  /** Absent if the job succeeded. */
  failure?: { message: string };
}

export interface StageSubmitted {
  type: 'stageSubmitted';
  stage: StageInfo;
  properties?: Properties;
}

export interface StageCompleted {
  type: 'stageCompleted';
  stage: StageInfo;
}

export interface TaskStart {
  type: 'taskStart';
  stageId: number;
  stageAttemptId: number;
  task: TaskInfo;
}

export interface TaskEnd {
  type: 'taskEnd';
  /** When the task finished. */
  time: number;
  stageId: number;
  stageAttemptId: number;
  taskType: 'ShuffleMapTask' | 'ResultTask';
  task: TaskInfo;
  reason: TaskEndReason;
  /** Absent if the task could not report, as when its executor is lost. */
  metrics?: TaskMetrics;
  accumulables?: readonly AccumulableInfo[];
  /** When the driver began to fetch a result that was too large to be sent. */
  gettingResultTime?: number;
  /** The executor's peaks during the task, by Spark's names. */
  executorMetrics?: ExecutorMetrics;
}

export type ExecutorMetrics = Readonly<Record<string, number>>;

export interface ExecutorAdded {
  type: 'executorAdded';
  time: number;
  executorId: string;
  host: string;
  totalCores: number;
  logUrls?: Properties;
  attributes?: Properties;
  resourceProfileId?: number;
}

export interface ExecutorRemoved {
  type: 'executorRemoved';
  time: number;
  executorId: string;
  reason: string;
}

/** No more tasks go to an executor or a host: in one stage attempt if `stage` is given, else until the matching event. */
export interface Excluded {
  type: 'excluded';
  time: number;
  target: { executorId: string } | { host: string };
  /** Failed tasks of the executor, or excluded executors of the host. */
  failures: number;
  stage?: { stageId: number; attemptId: number };
}

export interface Unexcluded {
  type: 'unexcluded';
  time: number;
  target: Excluded['target'];
}

/** An executor's block store is ready. `maxMemory` is its room for cached blocks. */
export interface BlockManagerAdded {
  type: 'blockManagerAdded';
  time: number;
  blockManager: BlockManagerId;
  maxMemory: number;
  maxOffHeapMemory?: number;
}

/** A block such as `rdd_3_0` or `broadcast_1` was stored or moved. With no storage level, it was dropped. */
export interface BlockUpdated {
  type: 'blockUpdated';
  blockManager: BlockManagerId;
  blockId: string;
  storageLevel?: StorageLevelInfo;
  memorySize: number;
  diskSize: number;
}

export interface UnpersistRdd {
  type: 'unpersistRdd';
  rddId: number;
}

/** The first line of an event log. */
export interface LogStart {
  type: 'logStart';
  version: string;
}

/** Only in logs of Apache Spark. */
export interface ResourceProfileAdded {
  type: 'resourceProfileAdded';
  id: number;
  executorResources: Record<string, { resourceName: string; amount: number; discoveryScript: string; vendor: string }>;
  taskResources: Record<string, { resourceName: string; amount: number }>;
}

/** Only in logs of Apache Spark. */
export interface ExecutorMetricsUpdate {
  type: 'executorMetricsUpdate';
  executorId: string;
  updates: readonly { stageId: number; stageAttemptId: number; executorMetrics: ExecutorMetrics }[];
}

export type ListenerEvent =
  | ApplicationStart
  | ApplicationEnd
  | EnvironmentUpdate
  | JobStart
  | JobEnd
  | StageSubmitted
  | StageCompleted
  | TaskStart
  | TaskEnd
  | ExecutorAdded
  | ExecutorRemoved
  | Excluded
  | Unexcluded
  | BlockManagerAdded
  | BlockUpdated
  | UnpersistRdd
  | LogStart
  | ResourceProfileAdded
  | ExecutorMetricsUpdate;

export type EventType = ListenerEvent['type'];
export type EventOf<Type extends EventType> = Extract<ListenerEvent, { type: Type }>;
