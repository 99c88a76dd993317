import type { Profiler } from 'node:inspector';

export interface StackFrame {
  functionName: string;
  /** A file's path or URL. */
  url: string;
  /** Both count from 1. */
  line: number;
  column: number;
}

/** What one task process is doing. */
export interface ProcessStack {
  pid: number;
  /** Absent while the process is idle. */
  taskId?: number;
  /** Innermost first. Empty if no JavaScript is running, as when the task awaits something. */
  frames: StackFrame[];
  /** Why there is no stack, if the process could not be asked. */
  error?: string;
}

/** What the UI can do to a running application. A rejection is shown to the viewer by its message. */
export interface Controls {
  killJob(jobId: number): void;
  killStage(stageId: number): void;
  threadDump(executorId: string): Promise<ProcessStack[]>;
  profileTask(taskId: number, milliseconds: number): Promise<Profiler.Profile>;
  /** The end of what the executor's tasks have printed. */
  executorLog(executorId: string): Promise<string>;
}
