/** What the driver needs from whatever runs its executors. */
import type { Profiler } from 'node:inspector';
import type { Conf } from '@firesteel/config';
import type { SlotStack } from './executor.ts';
import type { FromExecutor, ToExecutor } from './protocol.ts';

export interface ExecutorInfo {
  /** Never used again once the executor is lost. */
  executorId: string;
  host: string;
  /** Where it serves blocks, or 0. */
  port: number;
  rack?: string;
  cores: number;
  storageBytes: number;
  logUrls?: Record<string, string>;
}

/** A backend calls these in order, and never from within one of its own methods. */
export interface BackendListener {
  executorAdded(executor: ExecutorInfo): void;
  /** From now on it may run tasks on only this many cores. With 0 it drains. */
  executorResized(executorId: string, cores: number): void;
  /** Its running tasks need no report. */
  executorLost(executorId: string, reason: string, causedByApp: boolean): void;
  /** The records of a result are bytes here: the backend has fetched, and removed, those that were left in a file. */
  message(executorId: string, message: FromExecutor): void;
  /** No executor will ever come, or the application was removed. */
  failed(error: Error): void;
}

/** What the schedulers could use just now. */
export interface Demand {
  pendingTasks: number;
  idleExecutors: readonly { executorId: string; holdsMapOutput: boolean; holdsCachedBlocks: boolean }[];
}

export interface BackendContext {
  conf: Conf;
  appName: string;
  /** The job file's folder. */
  appRoot: string;
  /** Unset in a REPL. */
  jobFile: string | undefined;
  listener: BackendListener;
  demand(): Demand;
}

/** A backend keeps the driver's process alive only while it starts or stops. */
export interface ExecutorBackend {
  readonly appId: string;
  readonly defaultParallelism: number;
  /** Messages to one executor arrive in order. Those to a lost one are dropped. */
  send(executorId: string, message: ToExecutor): void;
  /** Lets a cluster show the application's UI. `fetch` answers in this process, and asks for no token. */
  uiStarted?(ui: { url: string; fetch(request: Request): Promise<Response> }): void;
  /** Called before each job is scheduled. */
  jobSubmitted(): void;
  threadDump(executorId: string): Promise<SlotStack[]>;
  profileTask(executorId: string, taskId: number, milliseconds: number): Promise<Profiler.Profile>;
  executorLog(executorId: string): Promise<string>;
  stop(): Promise<void>;
  /** For a process that is exiting. */
  stopNow(): void;
}
