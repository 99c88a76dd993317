import type { ChildProcess } from 'node:child_process';
import { addAbortListener, once } from 'node:events';
import { convertProcessSignalToExitCode } from 'node:util';

export interface Exit {
  /** 128 plus the signal's number, if a signal ended it. */
  exitCode: number;
  /** Such as "exited with code 3". */
  how: string;
}

/** Signals a process and all that it started, if any is left. */
export function signalGroup(leaderPid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-leaderPid, signal);
  } catch (error) {
    // macOS answers EPERM for a group of which only zombies are left.
    if (!['ESRCH', 'EPERM'].includes((error as NodeJS.ErrnoException).code!)) throw error;
  }
}

/** Waits for a detached child, and ends whatever it leaves behind. `killed` asks it to end, and later insists. */
export async function endOf(child: ChildProcess, killed: AbortSignal, terminateTimeoutMs: number): Promise<Exit> {
  const exited = once(child, 'exit') as Promise<[number | null, NodeJS.Signals | null]>;
  const { pid } = child;
  // Without a process id it did not start, and the error follows.
  if (pid === undefined) await exited;
  using timers = new DisposableStack();
  using _listener = addAbortListener(killed, () => {
    child.kill('SIGTERM');
    timers.use(setTimeout(() => signalGroup(pid!, 'SIGKILL'), terminateTimeoutMs));
  });
  const [code, signal] = await exited;
  signalGroup(pid!, 'SIGKILL');
  if (signal === null) return { exitCode: code!, how: `exited with code ${code}` };
  const hint = { SIGKILL: ', perhaps for lack of memory', SIGABRT: ', perhaps because its heap was full' }[
    signal as string
  ];
  return { exitCode: convertProcessSignalToExitCode(signal), how: `was ended by ${signal}${hint ?? ''}` };
}
