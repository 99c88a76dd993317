import { writeFileSync } from 'node:fs';
import { totalmem } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startGateway } from '../../testing/gateway.ts';
import { temporaryFolder } from '../../testing/processes.ts';
import { startWorker } from '../standalone/testing/worker.ts';
import { projectWith, SOON, submit } from './testing/scripts.ts';

/** Runs jobs until the file `gate` exists, over one shuffle whose tasks it counts. */
const BUSY = `
  const gate = process.argv[2];
  const mapped = [];
  sc.addListener({ onTaskEnd: ({ stageId }) => stageId === 0 && mapped.push(1), onExecutorRemoved: ({ reason }) => say('removed', reason) });
  const sums = sc.range(0, 100, 1, 4).map((n) => [n % 8, n]).reduceByKey((a, b) => a + b, 8);
  const totals = new Set();
  do {
    totals.add(await sums.mapPartitions(async (rows) => (await sleep(20), rows)).values().sum());
    say('busy');
  } while (!fs.existsSync(gate));
  say('totals', [...totals]);
  say('mapped', mapped.length);`;

function busyApplication(flags: string[], env: NodeJS.ProcessEnv) {
  const cwd = projectWith(BUSY);
  const job = submit(cwd, flags, env, [join(cwd, 'gate')]);
  return { ...job, finish: () => (writeFileSync(join(cwd, 'gate'), ''), job.said('totals')) };
}

test('a busy application lends a core to the next without losing its output, and gets it back', async () => {
  await using gateway = await startGateway(['--cores', '2', '--memory', '2g']);
  const master = ['--master', gateway.rpcMaster];
  const cores = async () => (await (await gateway.fetch('/json')).json()).activeapps.map((app) => app.cores);
  const first = busyApplication(master, gateway.env);
  await first.said('busy');
  expect(await cores()).toEqual([2]);

  const second = busyApplication(master, gateway.env);
  await second.said('busy');
  expect([await cores(), await second.finish()]).toEqual([[1, 1], [4950]]);
  await expect.poll(cores, SOON).toEqual([2]);
  expect([await first.finish(), await first.said('mapped')]).toEqual([[4950], 4]);
  await expect.poll(cores, SOON).toEqual([]);
});

test("an idle application gives up the only core, and a submission's UI shows through the gateway", async () => {
  await using gateway = await startGateway(['--cores', '1', '--memory', '2g']);
  const cwd = projectWith(`
    say('first', await sc.range(0, 5).count());
    await until(() => fs.existsSync(process.argv[2]));
    say('again', await sc.range(0, 7).count());`);
  const { submissionId } = await gateway.client.submit(join(cwd, 'job.ts'), { args: [join(cwd, 'gate')] });
  for await (const line of gateway.client.logs(submissionId, { follow: true })) if (line === 'first 5') break;
  expect(await (await gateway.fetch(`/ui/app/${submissionId}/jobs/`)).text()).toContain('count at job.ts');

  const next = submit(
    projectWith(`say('count', await sc.range(0, 6).count());`),
    ['--master', gateway.rpcMaster],
    gateway.env,
  );
  expect(await next.said('count')).toBe(6);
  writeFileSync(join(cwd, 'gate'), '');
  expect(await Array.fromAsync(gateway.client.logs(submissionId, { follow: true }))).toContain('again 7');
});

test('an application outlasts a restart of the gateway, and a worker that drains', async () => {
  await using gateway = await startGateway(['--workers', '0']);
  const size = ['--cores', '1', '--memory', '1g'];
  const old = startWorker(gateway.rpcMaster, gateway.env, size);
  const job = busyApplication(['--master', gateway.rpcMaster], gateway.env);
  await job.said('busy');
  await gateway.stop('SIGKILL');
  await gateway.resume();
  await startWorker(gateway.rpcMaster, gateway.env, size).registered();

  old.child.kill('SIGTERM');
  expect(await job.said('removed')).toBe('Its worker is draining');
  expect([(await old.ended).code, await job.finish()]).toEqual([0, [4950]]);
});

test("a submission's tasks get its --files, and those that its own code names", async () => {
  await using gateway = await startGateway();
  const cwd = temporaryFolder({
    'words.txt': 'submitted',
    'job.mjs': `import { readdirSync, writeFileSync } from 'node:fs';
      import { SparkContext } from 'firesteel';
      writeFileSync('made.txt', '');
      for (const conf of [{}, { 'spark.files': 'made.txt' }]) {
        await using sc = await SparkContext.create({ conf });
        console.log('files', await sc.range(0, 1, 1, 1).map(() => readdirSync('.').join()).first());
      }`,
  });
  const flags = ['--deploy-mode', 'cluster', '--wait', '--files', 'words.txt'];
  const { stdout } = await gateway.firesteel(['submit', ...flags, 'job.mjs'], { cwd });
  expect(stdout.match(/^files .*/gm)).toEqual(['files words.txt', 'files made.txt']);
});

test("a gateway's local workers share the machine's memory", async () => {
  await using gateway = await startGateway(['--workers', '3']);
  const { aliveworkers, memory } = await (await gateway.fetch('/json')).json();
  expect(aliveworkers).toBe(3);
  expect(memory * 2 ** 20).toBeLessThan(totalmem());
});

test("a worker whose master has an address that is not loopback does not use this machine's token", async () => {
  await using gateway = await startGateway(['--workers', '0']);
  const home = temporaryFolder({ token: gateway.token });
  const register = (master) => startWorker(master, { FIRESTEEL_TOKEN: '' }, [], home).registered();
  await register(gateway.rpcMaster);
  // Both name the same port, but only the first is known for loopback.
  const both = `${gateway.rpcMaster},127.1:${new URL(gateway.rpcMaster).port}`;
  await expect(register(both)).rejects.toThrow('A token is needed');
});

test('a driver with a wrong token is refused', async () => {
  await using gateway = await startGateway(['--workers', '0']);
  const { code, stderr } = await submit(projectWith(''), ['--master', gateway.rpcMaster], { FIRESTEEL_TOKEN: 'guess' })
    .ended;
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('token') });
});
