/** Makes a failed action speak of the user's program, and not of the engine. */
import { inspect } from 'node:util';
import { isMainThread } from 'node:worker_threads';
import { isEngineFrame } from '@firesteel/closures';
import { JobError, type Call } from '@firesteel/rdd';
import { RecordError } from '@firesteel/records';
import { InputError, OutputError } from '@firesteel/storage';

const calls = new WeakMap<Error, Call>();
let isWatching = false;

/** Keeps the frames down to the last of the user's code, and none where it has no part. */
export function dropEngineFrames(error: Error): void {
  if (typeof error.stack !== 'string') return;
  const lines = error.stack.split('\n');
  const isFrame = (line: string): boolean => /^\s+at /.test(line);
  const last = lines.findLastIndex((line) => !isFrame(line) || !isEngineFrame(line));
  // An error of the engine's own making that is none of its refusals is a fault, and its stack is the evidence.
  if (isFrame(lines[last]) || /^(Record|Input|Output|NotSerializable)Error$/.test(error.name)) {
    Reflect.set(error, 'stack', lines.slice(0, last + 1).join('\n'));
  }
}

function reportOf(error: Error, call: Call): string {
  const { task, cause } = error as JobError;
  if (!task) return error.stack!;
  const stage = `stage ${task.stageId}${task.stageName === call.short ? '' : ` (${task.stageName})`}`;
  const place = [stage, `partition ${task.partition}`, task.file && `while reading ${task.file}`].filter(Boolean);
  const thrown = inspect(cause, { colors: process.stderr.isTTY && process.stderr.hasColors() });
  return `${withFrames(`JobError: ${call.short} failed in ${place.join(', ')}`, call)}\nCaused by: ${thrown}`;
}

function withFrames(heading: string, { long }: Call): string {
  return [heading, ...long.split('\n').filter(Boolean)].join('\n    at ');
}

/** Stands in for Node's own report only where that would have ended the process. */
function reportIfFatal(error: Error): void {
  const call = calls.get(error);
  if (!call || process.listenerCount('uncaughtException') > 0 || process.hasUncaughtExceptionCaptureCallback()) return;
  process.once('uncaughtException', () => {
    console.error(reportOf(error, call));
    process.exit(1);
  });
}

/** Gives one of Firesteel's refusals the stack of the user's call, and a short report should nothing catch it. */
export function pointAtCall(error: unknown, call: Call): void {
  if (![JobError, InputError, OutputError, RecordError].some((type) => error instanceof type)) return;
  const own = error as Error;
  own.stack = withFrames(String(own), call);
  calls.set(own, call);
  if (isMainThread && !isWatching) process.on('uncaughtExceptionMonitor', reportIfFatal);
  isWatching = true;
}
