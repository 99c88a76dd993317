import { onTestFinished } from 'vitest';
import { CLI, start, temporaryFolder } from '../../../testing/processes.ts';

/** Starts `firesteel worker` in a home of its own, without waiting for it. It is stopped when the test ends. */
export function startWorker(master: string, env: NodeJS.ProcessEnv, flags: string[] = [], home = temporaryFolder()) {
  const running = start(process.execPath, [CLI, 'worker', '--master', master, ...flags], {
    env: { ...env, FIRESTEEL_HOME: home },
  });
  onTestFinished(async () => {
    running.child.kill('SIGKILL');
    await running.ended;
  });
  return { ...running, home, registered: () => running.printed(/registered with the master/) };
}

/** A job that says when it has started, and ends once the file that its argument names exists. */
export const GATED_JOB = `import { existsSync } from 'node:fs';
console.log('started');
setInterval(() => existsSync(process.argv[2]) && (console.log('ended'), process.exit(0)), 20);`;
