/** What a driver and an executor on a cluster say to each other. */
import type { Runtime } from '@firesteel/bundle';
import type { HostPort } from '@firesteel/config';
import type { Executor, FromExecutor, TaskEnvironment } from '@firesteel/executor';
import type { BlockProtocol } from '@firesteel/executor/remote';
import type { Limits } from '@firesteel/rpc';

/** The name of the application's files among the driver's blocks. */
export const BUNDLE_BLOCK = 'bundle';

/** Accumulators and errors travel in a task's report. */
export const LINK_LIMITS: Limits = { maxMessageBytes: 2 ** 30 };

export interface ExecutorSize {
  cores: number;
  memoryBytes: number;
}

export interface Briefing extends ExecutorSize {
  settings: Record<string, string>;
  /** What the driver adds to its tasks' environment. */
  environment: TaskEnvironment;
  /** The names in the driver's own environment that a task might miss. */
  driverVariables: string[];
}

export interface Arrival {
  /** The machine's name, for locality. */
  host: string;
  rack?: string;
  blockAddress: HostPort;
  storageBytes: number;
}

/** What a driver answers under the service name `executors`. */
export interface DriverForExecutor extends BlockProtocol {
  introduce(executor: { executorId: string; runtime: Runtime }): Briefing;
  ready(arrival: Arrival): void;
  report(message: FromExecutor): void;
  print(output: { stream: 'stdout' | 'stderr'; bytes: Uint8Array }): void;
  /** Its last message, if a signal ends it. */
  signalled(signal: string): void;
}

export interface ExecutorForDriver {
  /** A serialized `ToExecutor`, or the name of the driver's block that holds a large one. */
  order(order: Uint8Array | string): void;
  resize(size: ExecutorSize): void;
  /** Where other executors serve their blocks. One without an address is lost. */
  locate(executors: { executorId: string; address?: HostPort }[]): void;
  dropBlock(block: Parameters<Executor['dropBlock']>[0]): void;
  threadDump(): Awaited<ReturnType<Executor['threadDump']>>;
  profileTask(request: { taskId: number; milliseconds: number }): Awaited<ReturnType<Executor['profileTask']>>;
  logTail(): string;
  /** Returns once its slots have ended. */
  stop(): void;
}
