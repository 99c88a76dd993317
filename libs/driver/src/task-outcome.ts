import { inspect } from 'node:util';
import { isEngineFrame, loadError } from '@firesteel/closures';
import type { JobFailed, TaskOutcome } from '@firesteel/dag-scheduler';
import type { TaskResult } from '@firesteel/executor';
import { JobError, type FailedTask } from '@firesteel/rdd';
import { dropEngineFrames } from './failure-report.ts';

/** What a task threw, on its way through the scheduler to the `JobError`. */
export class TaskFailure {
  readonly cause: unknown;
  readonly task: FailedTask;

  constructor(cause: unknown, task: FailedTask) {
    this.cause = cause;
    this.task = task;
  }
}

/** The first place in a stack that is the user's own code. */
function userPlace(stack: string): string | undefined {
  const frames = stack.split('\n').filter((line) => !isEngineFrame(line) && !line.includes('node_modules'));
  return frames[0]?.replace(/^\s+at (?:.*? \(|async )?|:\d+\)?$/g, '');
}

export function exceptionOutcome(error: unknown, retryable: boolean, task?: FailedTask): TaskOutcome {
  if (Error.isError(error)) dropEngineFrames(error);
  const { name, message, stack } = Error.isError(error)
    ? error
    : { name: 'Thrown value', message: inspect(error), stack: undefined };
  const place = typeof stack === 'string' && userPlace(stack);
  const details = [
    place ? `at ${place}` : task && `for ${task.stageName}`,
    task && `in partition ${task.partition}`,
    task?.file && `while reading ${task.file}`,
  ].filter(Boolean);
  const description = details.length > 0 ? `${message} (${details.join(', ')})` : message;
  const failure = task ? new TaskFailure(error, task) : error;
  return { kind: 'exception', error: failure, retryable, className: name, description, stack };
}

export function jobErrorOf({ kind, message, cause }: JobFailed): JobError {
  return new JobError(kind, message, cause instanceof TaskFailure ? cause : cause === undefined ? {} : { cause });
}

/** A task's result as the scheduler takes it. */
export function outcomeOf(result: TaskResult, task: FailedTask, accumulatorUpdates: unknown): TaskOutcome {
  switch (result.kind) {
    case 'result':
      return { kind: 'result', result: result.records, resultBytes: result.bytes, accumulatorUpdates };
    case 'mapOutput':
      return { ...result, accumulatorUpdates };
    case 'exception':
      return exceptionOutcome(loadError(result.error), result.retryable, { ...task, file: result.file });
    default:
      return result;
  }
}
