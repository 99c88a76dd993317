/** What Slurm, Apache Spark and Kubernetes each implement. They run in the keeper's process, not in the driver's. */
import type { Conf } from '@firesteel/config';
import type { DriverContact } from '../launcher.ts';

/** The keeper makes one call at a time. */
export interface ExternalManager {
  launch(executorId: string): Promise<void>;
  /** Called only after a `launch` that succeeded. */
  kill(executorId: string): Promise<void>;
  /** Tells a manager that polls that an executor is ending. */
  lookSoon?(): void;
  /** Frees all that the application holds. */
  stop(): Promise<void>;
}

/** Each reason is a sentence for the user. Reports may repeat, and may concern an executor that is gone. */
export interface Reports {
  waiting(executorId: string, reason: string): void;
  /** Like `waiting`, but only a person can mend it. Unless an executor has run, the application fails at once. */
  stuck(executorId: string, reason: string): void;
  running(executorId: string): void;
  ended(executorId: string, reason: string, causedByApp: boolean): void;
  /** No executor will ever come. */
  failed(reason: string): void;
}

export interface ExternalContext {
  conf: Conf;
  appId: string;
  appName: string;
  /** Of each executor. */
  cores: number;
  /** Of each executor, with its overhead. */
  memoryMiB: number;
  maxExecutors: number;
  secret: string;
  listen(defaultHost: string): Promise<DriverContact>;
  reports: Reports;
}

/** Thrown by `launch` for a refusal that may pass, such as a full quota. The keeper asks again. */
export class NotYet extends Error {}
