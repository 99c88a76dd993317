import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { node, start, userProject } from '../../testing/processes.ts';
import { processTree, processWithId } from '../../testing/process-table.ts';

const job = (body: string) => `
import { SparkContext } from 'firesteel';
const sc = await SparkContext.create({ master: 'local[2]', conf: { 'spark.local.dir': 'scratch' } });
${body}`;

const BUSY = job(`
await sc.range(0, 100, 1, 2).map((n) => [n, n]).groupByKey().foreachPartition(async () => {
  const { spawn } = await import('node:child_process');
  spawn('sleep', ['1000']);
  await new Promise((resolve) => process.stdout.write('busy\\n', resolve));
  for (;;);
});`);

test.for(['SIGINT', 'SIGTERM', 'SIGKILL'] as const)('no process or scratch file outlives %s', async (signal) => {
  const cwd = userProject({ 'job.ts': BUSY });
  const driver = start(process.execPath, ['job.ts'], { cwd });
  onTestFinished(() => void driver.child.kill('SIGKILL'));
  await driver.printed(/busy\nbusy/);
  const pids = processTree((pid) => pid === driver.child.pid)
    .slice(1)
    .map(({ pid }) => pid);
  expect(pids).toHaveLength(4);
  expect(readdirSync(join(cwd, 'scratch'))).toHaveLength(1);

  driver.child.kill(signal);
  expect((await driver.ended).code).not.toBe(0);
  await expect.poll(() => pids.filter(processWithId), { timeout: 20_000 }).toEqual([]);
  expect(readdirSync(join(cwd, 'scratch'))).toEqual([]);
});

test.for([
  { ending: 'forgets to stop', last: '', code: 0 },
  { ending: 'calls process.exit', last: 'process.exit(3);', code: 3 },
  { ending: 'throws', last: 'throw new Error("late");', code: 1 },
])('a job that $ending ends and leaves nothing', async ({ last, code }) => {
  const cwd = userProject({
    'job.ts': job(`console.log(await sc.range(0, 100).distinct().cache().count());\n${last}`),
  });
  expect(await node(['job.ts'], { cwd })).toMatchObject({ code, stdout: '100\n' });
  expect(readdirSync(join(cwd, 'scratch'))).toEqual([]);
});
