import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startGateway } from '../../testing/gateway.ts';
import { ROOT, start } from '../../testing/processes.ts';
import { sparkEnvironment } from '../../testing/tools.ts';

test('spark-submit creates, queries and kills a TypeScript job', async () => {
  await using gateway = await startGateway(['--auth', 'none']);
  const env = sparkEnvironment();
  const sparkSubmit = (...args: string[]) =>
    start(join(env.SPARK_HOME, 'bin/spark-submit'), ['--master', gateway.master, ...args], { env }).ended;

  const job = join(ROOT, 'apps/e2e/src/submission/fixtures/driver.ts');
  const flags = ['--deploy-mode', 'cluster', '--conf', 'spark.master.rest.enabled=true', '--class', 'main'];
  const created = await sparkSubmit(...flags, job, '600');
  const [, id] = /State of driver (driver-[\d-]+) is now (SUBMITTED|RUNNING)/.exec(created.stderr) ?? [];
  expect({ ...created, id }).toMatchObject({ code: 0, id: expect.any(String) });
  expect((await gateway.client.logs(id, { follow: true }).next()).value).toBe('greeting=undefined');

  // It exits with 0 whatever the answer, and complains only of a status that failed.
  const [known, unknown] = await Promise.all([sparkSubmit('--status', id), sparkSubmit('--status', 'driver-0')]);
  expect([known, unknown].map(({ stderr }) => stderr.includes('ERROR RestSubmissionClient'))).toEqual([false, true]);

  expect((await sparkSubmit('--kill', id)).stderr).toContain(`${id} is killed successfully`);
  expect(await gateway.client.wait(id)).toMatchObject({ driverState: 'KILLED', owner: 'anonymous' });
});
