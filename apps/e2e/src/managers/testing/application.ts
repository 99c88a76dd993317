import { globSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { docExamples } from '../../../testing/docs.ts';
import { commandLineOf, processTree, processWithId, procFile } from '../../../testing/process-table.ts';
import { CLI, ROOT, start, temporaryFolder, userProject } from '../../../testing/processes.ts';

/** A name that a shell would run. */
export const AWKWARD_NAME = `a "b", $(touch hacked) 'c'; %j \`touch hacked\``;

/**
 * It names its executors once two run at the same time, and does its map stage. After a line on its input it reduces and
 * finds two executors again. It ends with its input.
 */
const JOB = `
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { SparkContext } from 'firesteel';
import lodash from 'lodash';

await using sc = await SparkContext.create();
const steps = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
async function twoExecutors() {
  for (;;) {
    const seen = await sc.parallelize([0, 1], 2).mapAsync(async () => (await sleep(200), process.ppid)).collect();
    if (seen[0] !== seen[1]) return seen;
  }
}
console.log('executors', ...(await twoExecutors()));
const sums = sc
  .parallelize(lodash.range(6000), 8)
  .map((n) => [lodash.camelCase('rest of ' + (n % 3)), n])
  .reduceByKey((a, b) => a + b, 4);
await sums.count();
console.log('mapped');
await steps.next();
console.log('sums', JSON.stringify((await sums.collect()).sort()));
console.log('afterwards', ...(await twoExecutors()));
await steps.next();
`;
const SUMS = 'sums [["restOf0",5997000],["restOf1",5999000],["restOf2",6001000]]';

export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 60_000, interval: 100 });

export const isRunning = (pid: number) => processWithId(pid) !== undefined;

export const parentOf = (pid: number) => processWithId(pid)!.parent;

/** The flags of the first command under a heading of the manual, then those that make its executors small. */
export function documentedFlags(heading: string): string[] {
  const { code } = docExamples('docs/cluster-managers.md', 'sh').find((example) => example.heading === heading)!;
  const [, flags] = /^firesteel submit ([^]*) job\.ts$/m.exec(code)!;
  return [...flags.split(/[\s\\]+/), '--num-executors', '2', '--executor-cores', '1', '--executor-memory', '1g'];
}

export const confFlags = (settings: Record<string, string>) =>
  Object.entries(settings).flatMap(([name, value]) => ['--conf', `spark.${name}=${value}`]);

export interface Submission {
  args: string[];
  env: Record<string, string>;
  job?: string;
  files?: Record<string, string>;
  /** A command that runs the driver, such as `salloc`. */
  within?: string[];
}

/** Starts `firesteel submit` on a job that imports an npm package. Its scratch and state go in `leftovers()`. */
export function submit({ args, env, job = JOB, files, within = [] }: Submission) {
  const cwd = userProject({ 'job.ts': job, ...files });
  symlinkSync(join(ROOT, 'node_modules/lodash'), join(cwd, 'node_modules/lodash'));
  const home = temporaryFolder();
  const common = ['--conf', 'spark.ui.enabled=false', '--name', AWKWARD_NAME];
  const [command, ...rest] = [...within, process.execPath, CLI, 'submit', ...common, ...args, 'job.ts'];
  const driver = start(command, rest, {
    cwd,
    env: { FIRESTEEL_HOME: home, TMPDIR: home, NODE_DISABLE_COMPILE_CACHE: '1', ...env },
  });
  onTestFinished(async () => {
    driver.child.kill();
    await driver.ended;
  });
  const pids = async (label: string) =>
    (await driver.printed(new RegExp(`^${label} (\\d+) (\\d+)$`, 'm'))).slice(1).map(Number);

  return {
    ...driver,
    cwd,
    leftovers: () => [...globSync('{slurm/*,firesteel*,tmp.*}', { cwd: home }), ...globSync('hacked', { cwd })],
    /** Waits for the map stage, and returns the process ids of the executors. */
    async mapped() {
      await driver.printed(/^mapped$/m);
      return pids('executors');
    },
    /** Lets the job finish, and checks its answer, that `lost` was replaced, and that the executors have ended. */
    async finishWithout(lost: number) {
      driver.child.stdin.end('\n');
      const outcome = await driver.ended;
      expect(outcome, outcome.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining(SUMS) });
      const survivor = (await pids('executors')).find((pid) => pid !== lost);
      const afterwards = await pids('afterwards');
      expect(afterwards).toContain(survivor);
      expect(afterwards).not.toContain(lost);
      await eventually(() => expect(afterwards.filter(isRunning)).toEqual([]));
      return outcome;
    },
  };
}

/** The application's secret, as one of its executors was given it. */
export function secretOf(pid: number): string {
  const [, isFile, value] = /FIRESTEEL_EXECUTOR_SECRET(_FILE)?=([^\0]+)/.exec(procFile(pid, 'environ'))!;
  return isFile ? readFileSync(value, 'utf8') : value;
}

/** The command lines of a process and of those above it, up to this one. */
export function commandLinesAbove(pid: number): string {
  if (pid <= 1 || pid === process.pid) return '';
  return `${procFile(pid, 'cmdline')}\n${commandLinesAbove(parentOf(pid))}`;
}

/** The command lines of a process and of all below it. */
export function commandLinesBelow(root: number): string {
  return processTree((pid) => pid === root)
    .map(({ pid }) => commandLineOf(pid))
    .join('\n');
}
