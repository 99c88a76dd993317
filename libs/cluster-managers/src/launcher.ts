/**
 * What a system that places processes must do to run an application. The driver decides how many executors there
 * are, replaces lost ones, and gives up on a request that is not met. A launcher only starts and ends them.
 *
 * An executor is `node EXECUTOR_PROGRAM` or `firesteel executor`, without arguments. Its environment names the driver,
 * from which it fetches its settings, the tasks' environment and the application's bundle. It exits when its
 * connection to the driver ends, and on SIGTERM or SIGHUP.
 */
import type { Conf, HostPort } from '@firesteel/config';

export interface ExecutorLauncher {
  readonly appId: string;
  /** Asks for one executor. Ids are "0", "1" and so on, and never repeat. A rejection counts as the executor's end. */
  launch(executorId: string): Promise<void>;
  /** Ends an executor or withdraws the request for it. It may follow `launch` at once, or come after the end. */
  kill(executorId: string): Promise<void>;
  /** The executor's connection has broken, so a report on its end is wanted now. Returns the milliseconds that it may take. */
  disconnected?(executorId: string): number;
  /** Frees all that the application holds. */
  stop(): Promise<void>;
  /** The same, as far as a process that is exiting can. */
  stopNow(): void;
}

export interface LauncherListener {
  /**
   * `reason` is a sentence for the user. With `causedByApp`, as for an OOM kill and not for an eviction, the
   * executor's running tasks are charged a failure. Reports on an executor that was killed or has ended are ignored.
   */
  executorEnded(executorId: string, reason: string, causedByApp: boolean): void;
  /** Why requests are not met yet. It is shown as a warning, and in the error after `spark.executor.startTimeout`. */
  waiting(reason: string | undefined): void;
  /** No executor will ever come. */
  failed(error: Error): void;
}

export interface DriverContact {
  address: HostPort;
  /** What each executor's environment needs beside `EXECUTOR_VARIABLES.id` and the secret. Anyone may see these. */
  variables: Record<string, string>;
}

export interface LauncherContext {
  conf: Conf;
  appName: string;
  /** Of each executor: `spark.executor.cores` (1) and `spark.executor.memory` (1g for each core). */
  cores: number;
  memoryBytes: number;
  /** The most executors that will run at once. Under dynamic allocation it may be infinite. */
  maxExecutors: number;
  /** For `EXECUTOR_VARIABLES.secret` or `.secretFile`. It must not show in a command line or a manager's UI. */
  secret: string;
  /** Opens the driver's port, once. `defaultHost` is where executors reach this machine, unless `spark.driver.host` says. */
  listen(defaultHost: string): Promise<DriverContact>;
  listener: LauncherListener;
}

/** Rejects if the request can be seen to be hopeless. A launcher must not keep the process alive, except in `stop`. */
export type StartLauncher = (context: LauncherContext) => Promise<ExecutorLauncher>;
