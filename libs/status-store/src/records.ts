// What the store knows. Readers get these objects themselves, and must not change them.
import {
  emptyTaskMetrics,
  type AccumulableInfo,
  type RddInfo,
  type StageInfo,
  type StorageLevelInfo,
  type TaskEnd,
  type TaskInfo,
  type TaskLocality,
  type TaskMetrics,
  type TaskOutcome,
} from '@firesteel/events';
import { IndexSet } from './index-set.ts';

export const JOB_STATUSES = ['RUNNING', 'SUCCEEDED', 'FAILED', 'UNKNOWN'] as const;
export const STAGE_STATUSES = ['ACTIVE', 'COMPLETE', 'FAILED', 'PENDING', 'SKIPPED'] as const;
export type JobStatus = (typeof JOB_STATUSES)[number];
export type StageStatus = (typeof STAGE_STATUSES)[number];
export type TaskStatus = TaskOutcome | 'RUNNING';

/** Task attempts by state. The counts include tasks that are no longer retained. */
export class TaskCounts {
  RUNNING = 0;
  SUCCESS = 0;
  FAILED = 0;
  KILLED = 0;
}

/** The highest value seen of each executor metric. Only Apache Spark reports them. */
export type Peaks = Record<string, number>;

export interface Application {
  id: string;
  attemptId?: string;
  name: string;
  user: string;
  startTime: number;
  endTime?: number;
  /** Of the engine that wrote the log. */
  version?: string;
}

export interface Job {
  readonly id: number;
  readonly name: string;
  readonly description?: string;
  readonly group?: string;
  readonly tags: readonly string[];
  readonly submissionTime: number;
  readonly stageIds: readonly number[];
  /** The tasks of all stages, those that turn out to be skipped too. */
  readonly numTasks: number;
  readonly tasks: TaskCounts;
  readonly killReasons: Map<string, number>;
  readonly completedIndicesByStage: Map<number, IndexSet>;
  readonly completedStageIds: Set<number>;
  readonly skippedTasksByStage: Map<number, number>;
  status: JobStatus;
  completionTime?: number;
  failure?: string;
  activeStages: number;
  failedStages: number;
}

export interface Task {
  readonly info: TaskInfo;
  status: TaskStatus;
  end: TaskEnd | undefined;
}

/** One executor's part in one stage attempt. */
export class StageExecutor {
  readonly tasks = new TaskCounts();
  readonly metrics: TaskMetrics = emptyTaskMetrics();
  taskTime = 0;
  isExcluded = false;
  peaks: Peaks | undefined;
}

/** One attempt at a stage. */
export class Stage {
  info: StageInfo;
  status: StageStatus = 'PENDING';
  description: string | undefined;
  pool = 'default';
  jobs: Job[] = [];
  firstLaunchTime: number | undefined;
  peaks: Peaks | undefined;
  /** Whether it has ended and so have its tasks. Its totals are then final. */
  isSettled = false;
  readonly tasks = new TaskCounts();
  readonly speculativeTasks = new TaskCounts();
  readonly killReasons = new Map<string, number>();
  readonly completedIndices = new IndexSet();
  readonly metrics: TaskMetrics = emptyTaskMetrics();
  readonly localities = new Map<TaskLocality, number>();
  readonly executors = new Map<string, StageExecutor>();
  readonly accumulators = new Map<number, AccumulableInfo>();
  /** By task id, in the order of launch. */
  readonly retainedTasks = new Map<number, Task>();

  constructor(info: StageInfo) {
    this.info = info;
  }
}

export interface Block {
  memory: number;
  disk: number;
  isOffHeap: boolean;
}

export class Executor {
  readonly id: string;
  readonly addTime: number;
  /** Undefined for a driver that runs no tasks. */
  host: string | undefined;
  address = '';
  totalCores = 0;
  logUrls: Readonly<Record<string, string>> = {};
  attributes: Readonly<Record<string, string>> = {};
  resourceProfileId = 0;
  removal: { time: number; reason: string } | undefined;
  isExcluded = false;
  totalTasks = 0;
  taskTime = 0;
  peaks: Peaks | undefined;
  /** Room for cached blocks. Undefined until the executor's block store reports. */
  capacity: { onHeap: number; offHeap: number } | undefined;
  rddBlocks = 0;
  readonly used = { onHeap: 0, offHeap: 0, disk: 0 };
  /** What was in use when an RDD's block last changed here, from which Spark reckons the room beside an RDD. */
  usedAtLastCaching = { onHeap: 0, offHeap: 0 };
  readonly blocks = new Map<string, Block>();
  readonly excludedInStages = new Set<number>();
  readonly tasks = new TaskCounts();
  readonly metrics: TaskMetrics = emptyTaskMetrics();

  constructor(id: string, addTime: number) {
    this.id = id;
    this.addTime = addTime;
  }
}

export interface PersistedRdd {
  readonly info: RddInfo;
  readonly storageLevel: StorageLevelInfo;
  /** The copies of each cached partition, by block name. */
  readonly partitions: Map<string, Map<Executor, Block>>;
}
