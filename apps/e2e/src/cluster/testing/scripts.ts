import { expect, onTestFinished } from 'vitest';
import { CLI, start, userProject } from '../../../testing/processes.ts';

const PRELUDE = `import * as fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SparkContext, TaskContext } from 'firesteel';
await using sc = await SparkContext.create({ conf: { 'spark.ui.port': 0 } });
const say = (name, value) => console.log(name + ' ' + JSON.stringify(value ?? null));
const until = async (holds) => { while (!(await holds())) await sleep(20); };
`;

/** A project whose `job.ts` has `sc`, `fs`, `sleep`, `until(holds)`, and `say(name, value)` to tell the test. */
export function projectWith(body: string, files: Record<string, string | Uint8Array> = {}) {
  return userProject({ 'job.ts': PRELUDE + body, ...files });
}

export function confFlags(settings: Record<string, string | number | boolean>) {
  return Object.entries(settings).flatMap(([name, value]) => ['--conf', `${name}=${value}`]);
}

/** Starts `firesteel submit` on a project's job. It is killed when the test ends. */
export function submit(cwd: string, flags: string[], env: NodeJS.ProcessEnv = {}, args: string[] = []) {
  const running = start(process.execPath, [CLI, 'submit', ...flags, 'job.ts', ...args], {
    cwd,
    env: { FIRESTEEL_HOME: cwd, ...env },
  });
  onTestFinished(() => void running.child.kill('SIGKILL'));
  return {
    ...running,
    said: async (name: string) => JSON.parse((await running.printed(new RegExp(`^${name} (.*)\n`, 'm')))[1]),
    async succeeded() {
      const outcome = await running.ended;
      expect(outcome.code, outcome.stderr).toBe(0);
      return outcome;
    },
  };
}

export const SOON = { timeout: 60_000, interval: 25 };
