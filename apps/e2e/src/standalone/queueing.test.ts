import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startGateway } from '../../testing/gateway.ts';
import { temporaryFolder } from '../../testing/processes.ts';

const JOB = `import { SparkContext } from 'firesteel';
await using sc = await SparkContext.create();
const factor = Number(process.argv[2]);
console.log('sum', await sc.parallelize([1, 2, 3, 4], 2).map((n) => n * factor).reduce((a, b) => a + b));`;

test('six cluster-mode submissions of one core each all finish on four cores', { timeout: 600_000 }, async () => {
  await using gateway = await startGateway(['--cores', '4', '--memory', '8g']);
  const job = join(temporaryFolder({ 'job.mjs': JOB }), 'job.mjs');
  const run = async (factor: number) => {
    const { submissionId } = await gateway.client.submit(job, {
      args: [`${factor}`],
      conf: { 'spark.driver.cores': '1' },
    });
    const lines = await Array.fromAsync(gateway.client.logs(submissionId, { follow: true }));
    expect(lines).toContain(`sum ${10 * factor}`);
    return gateway.client.status(submissionId);
  };
  const statuses = await Promise.all([1, 2, 3, 4, 5, 6].map(run));
  expect(statuses).toMatchObject(Array(6).fill({ driverState: 'FINISHED', appId: expect.stringMatching(/^app-/) }));
});
