/** A thread beside a slot's tasks. It answers questions about them, and cleans up when the executor is gone. */
import { rmSync } from 'node:fs';
import type { Debugger } from 'node:inspector';
import type { Session } from 'node:inspector/promises';
import { Socket } from 'node:net';
import { workerData } from 'node:worker_threads';
import type { WatchdogRequest } from './protocol.ts';

/** An idle thread never pauses, nor does one in a native call. */
const PAUSE_TIMEOUT_MS = 500;

const sleep = (ms: number): Promise<undefined> => new Promise((resolve) => setTimeout(resolve, ms, undefined));

async function stack(session: Session): Promise<unknown> {
  const urls = new Map<string, string>();
  session.on('Debugger.scriptParsed', ({ params }) => urls.set(params.scriptId, params.url));
  const paused = new Promise<Debugger.CallFrame[]>((resolve) =>
    session.once('Debugger.paused', ({ params }) => resolve(params.callFrames)),
  );
  await Promise.race([session.post('Debugger.enable'), sleep(PAUSE_TIMEOUT_MS * 4)]);
  session.post('Debugger.pause').catch(() => {});
  const frames = (await Promise.race([paused, sleep(PAUSE_TIMEOUT_MS)])) ?? [];
  return frames.map(({ functionName, location }) => ({
    functionName,
    url: urls.get(location.scriptId) ?? '',
    line: location.lineNumber + 1,
    column: (location.columnNumber ?? 0) + 1,
  }));
}

async function profile(session: Session, milliseconds: number): Promise<unknown> {
  await session.post('Profiler.enable');
  await session.post('Profiler.start');
  // V8 charges a loop that it optimized before the start to the loop's caller. This has all code optimized afresh.
  await session.post('Profiler.startPreciseCoverage');
  await session.post('Profiler.stopPreciseCoverage');
  await sleep(milliseconds);
  return (await session.post('Profiler.stop')).profile;
}

async function answer(request: WatchdogRequest): Promise<unknown> {
  const session = new (await import('node:inspector/promises')).Session();
  session.connectToMainThread();
  try {
    return await (request.type === 'stack' ? stack(session) : profile(session, request.milliseconds));
  } finally {
    // This also lets a paused task go on.
    session.disconnect();
  }
}

// The executor asks one short question at a time, so a chunk is a whole request.
const executor = new Socket({ fd: 4 });
executor.on('data', (request) => {
  void answer(JSON.parse(request.toString()))
    .then(
      (value) => ({ value }),
      (error: Error) => ({ error: error.message }),
    )
    .then((reply) => executor.write(`${JSON.stringify(reply)}\n`));
});
executor.on('error', () => {});
executor.on('close', () => {
  try {
    rmSync(workerData, { recursive: true, force: true, maxRetries: 5, retryDelay: 10 });
  } finally {
    // The slot leads its process group, which holds whatever its tasks started.
    process.kill(process.platform === 'win32' ? process.pid : -process.pid, 'SIGKILL');
  }
});
