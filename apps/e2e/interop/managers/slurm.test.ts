import { globSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import {
  commandLinesAbove,
  commandLinesBelow,
  confFlags,
  documentedFlags,
  eventually,
  isRunning,
  secretOf,
  submit,
} from '../../src/managers/testing/application.ts';
import { temporaryFolder } from '../../testing/processes.ts';
import { startSlurm, type Slurm } from './testing/slurm.ts';

let slurm: Slurm;
beforeAll(async () => {
  slurm = await startSlurm();
});
afterAll(() => slurm[Symbol.asyncDispose]());
afterEach(() => eventually(() => expect(slurm.queue()).toEqual([])));

function onSlurm(settings: Record<string, string>, within?: string[]) {
  // The filter would hide our jobs from squeue.
  return submit({
    args: ['--master', 'slurm', ...confFlags(settings)],
    env: { ...slurm.env, SQUEUE_PARTITION: 'closed' },
    within,
  });
}

test('a shuffle survives the loss of an executor, and nothing stays behind', async () => {
  const options = confFlags({ 'slurm.options': `--comment='$(touch hacked); x'` });
  const job = submit({ args: [...documentedFlags('Slurm'), ...options], env: slurm.env });
  const [lost] = await job.mapped();
  const line = expect.stringMatching(
    /^a-b-touch-hacked-c-j-touch-hac-firesteel-\w+ short physics 30:00 1 1408M \$\(touch hacked\); x$/,
  );
  expect(slurm.queue('%j %P %a %l %C %m %k')).toEqual([line, line]);
  const visible = [commandLinesAbove(lost), commandLinesBelow(job.child.pid!), slurm.run('scontrol', 'show', 'job')];
  expect(visible.join()).not.toContain(secretOf(lost));

  process.kill(lost, 'SIGKILL');
  const { stderr } = await job.finishWithout(lost);
  expect(stderr).toMatch(/Slurm job \d+ on n1 was killed by SIGKILL/);
  expect(job.leftovers()).toEqual([]);
});

test('a driver that is killed outright leaves no job, running or pending', async () => {
  const job = onSlurm({ 'executor.instances': '3', 'executor.memory': '3g' });
  const executors = await job.mapped();
  await eventually(() => expect(slurm.queue('%T').sort()).toEqual(['PENDING', 'RUNNING', 'RUNNING']));
  // It would otherwise start, find no driver, and end by itself.
  slurm.run('scontrol', 'hold', slurm.run('squeue', '--noheader', '--states=pending', '--format=%i'));
  await job.printed(/Waiting for executors. Slurm job \d+, for 1 core and 3456 MiB, cannot start/);
  job.child.kill('SIGKILL');
  await job.ended;
  await eventually(() => expect([...slurm.queue(), ...executors.filter(isRunning), ...job.leftovers()]).toEqual([]));
});

test('executors fill the allocation that the driver is in', async () => {
  const job = onSlurm({ 'executor.cores': '1' }, ['salloc', '--ntasks=2', '--mem-per-cpu=2g']);
  const [lost] = await job.mapped();
  expect(slurm.queue()).toHaveLength(1);
  expect(commandLinesAbove(lost) + commandLinesBelow(job.child.pid!)).not.toContain(secretOf(lost));
  process.kill(lost, 'SIGKILL');
  await job.finishWithout(lost);
  expect(job.leftovers()).toEqual([]);
});

test('executors share the cores of a driver that srun started', async () => {
  const job = onSlurm({ 'executor.instances': '2' }, ['srun', '--cpus-per-task=2', '--mem=4g']);
  const [lost] = await job.mapped();
  process.kill(lost, 'SIGKILL');
  await job.finishWithout(lost);
});

test.for<[string, Record<string, string>, RegExp, string[]?]>([
  ['an unknown partition', { 'slurm.partition': 'x; touch hacked' }, /invalid partition specified: x; touch hacked/],
  ['too much memory', { 'executor.memory': '100g' }, /1 core and 112640 MiB:\n.*Memory specification/],
  ['too many cores', { 'executor.cores': '9', 'executor.memory': '4g' }, /allows no job of that size/],
  [
    'too much time',
    { 'slurm.partition': 'short', 'slurm.time': '1-0' },
    /Slurm job \d+, .* cannot start: .*spark.slurm.time/,
  ],
  [
    'a closed partition',
    { 'slurm.partition': 'closed', 'executor.startTimeout': '6s' },
    /startTimeout, 6 s\. Slurm job \d+, .* its partition is closed/,
  ],
  [
    'a step larger than the allocation',
    { 'executor.cores': '3' },
    /Slurm job \d+ cannot hold an executor of 3 cores/,
    ['salloc', '--ntasks=2', '--mem-per-cpu=2g'],
  ],
])('%s fails the job, with the reason', async ([, settings, reason, within]) => {
  const job = onSlurm(settings, within);
  expect(await job.ended).toMatchObject({ code: 1, stderr: expect.stringMatching(reason) });
  expect(job.leftovers()).toEqual([]);
});

test("a node without Firesteel fails the job with the node's log, which is kept on request", async () => {
  const logs = temporaryFolder();
  const job = onSlurm({
    'executor.firesteelCommand': '"/no such/firesteel"',
    'executor.maxNumFailures': '1',
    'slurm.logDir': logs,
    'slurm.pollInterval': '1s',
  });
  const { stderr } = await job.ended;
  expect(stderr).toMatch(/on n1 exited with code 127. Install Node and Firesteel[^]*\/no such\/firesteel: not found/);
  expect(new Set(globSync('*/*', { cwd: logs }).map((path) => path.split('.').at(-1)))).toEqual(new Set(['log']));
});
