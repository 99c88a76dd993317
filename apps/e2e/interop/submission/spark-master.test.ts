import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SubmissionClient } from 'firesteel/client';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { startGateway } from '../../testing/gateway.ts';
import { firesteel, temporaryFolder } from '../../testing/processes.ts';
import { buildDriverJar, startSparkCluster, type SparkCluster } from '../../testing/spark-cluster.ts';

const SMALL = { 'spark.driver.memory': '512m', 'spark.executor.memory': '512m', 'spark.ui.enabled': 'false' };

let spark: SparkCluster;
beforeAll(async () => {
  spark = await startSparkCluster();
});
afterAll(() => spark[Symbol.asyncDispose]());

test('the SDK and the CLI create, query and kill on a real master', async () => {
  const jar = buildDriverJar(temporaryFolder());
  await using client = new SubmissionClient(spark.restUrl, { token: '' });
  const cli = (command: string, ...args: string[]) =>
    firesteel([command, '--master', spark.restUrl, ...args], { env: { FIRESTEEL_HOME: temporaryFolder() } });
  const submit = (...args: string[]) => cli('submit', '--deploy-mode', 'cluster', '--class', 'Driver', ...args);

  expect(await client.ready()).toBe(true);
  const { submissionId } = await client.submit(jar, { mainClass: 'Driver', args: ['600', '0'], conf: SMALL });
  expect(await client.status(submissionId)).toMatchObject({ driverState: 'RUNNING', workerId: expect.any(String) });
  expect(await client.kill(submissionId)).toMatchObject({ success: true });
  expect(await client.wait(submissionId)).toMatchObject({ driverState: 'KILLED' });
  await expect(client.status('driver-0')).rejects.toMatchObject({ code: 'not-found' });

  const id = (await submit(jar, '600', '0')).stdout.trim();
  expect((await cli('status', id)).stdout).toMatch(/State +RUNNING/);
  expect(await cli('kill', id)).toMatchObject({ code: 0 });
  expect(await cli('wait', id)).toMatchObject({ code: 137, stderr: expect.stringContaining('KILLED') });
  expect(await submit('--wait', jar, '0', '3')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is FAILED'),
  });
});

test("at Spark's other ports, the SDK says which to use", async () => {
  for (const [master, advice] of [
    [spark.rpcUrl, /Apache Spark's RPC port/],
    [spark.uiUrl.replace('http', 'spark'), /web UI/],
  ] as const) {
    await using client = new SubmissionClient(master, { token: '' });
    await expect(client.create({ appResource: 'file:/app.jar', mainClass: 'Driver' })).rejects.toThrow(advice);
  }
});

test('a PySpark job goes through the gateway, where it is listed, queried and killed across restarts', async () => {
  await using gateway = await startGateway(['--spark', spark.restUrl, '--workers', '0']);
  const { client } = gateway;
  const result = join(temporaryFolder(), 'result');
  const submit = () =>
    client.submit(join(import.meta.dirname, 'fixtures/job.py'), {
      args: [result],
      conf: SMALL,
      idempotencyKey: 'once',
    });

  const { submissionId } = await submit();
  const written = await vi.waitFor(() => readFileSync(result, 'utf8'), { timeout: 100_000, interval: 200 });
  expect(written).toBe(`${spark.rpcUrl} 5050`);

  await gateway.stop('SIGKILL');
  await gateway.resume();
  expect(await submit()).toEqual({ submissionId, repeated: true });
  expect((await gateway.firesteel(['list'])).stdout).toMatch(new RegExp(`${submissionId} +RUNNING .* job.py`));
  expect(await client.kill(submissionId)).toMatchObject({ success: true });
  const ended = await client.wait(submissionId);
  expect(ended).toMatchObject({ driverState: 'KILLED', sparkSubmissionId: expect.stringMatching(/^driver-/) });

  await spark.restartMaster();
  expect(await client.status(submissionId)).toEqual(ended);
});
