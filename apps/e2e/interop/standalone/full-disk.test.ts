import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { GATED_JOB, startWorker } from '../../src/standalone/testing/worker.ts';
import { startGateway } from '../../testing/gateway.ts';
import { temporaryFolder } from '../../testing/processes.ts';
import { smallDisk } from '../../testing/small-disk.ts';

test.for(['1m', '0'])('a full disk refuses new work and loses none, with a reserve of %s', async (reserve) => {
  const disk = smallDisk();
  await using gateway = await startGateway([
    '--workers',
    '0',
    '--state-dir',
    disk.path,
    '--conf',
    `spark.deploy.minFreeDiskSpace=${reserve}`,
    '--conf',
    'spark.deploy.maxDrivers=1',
  ]);
  const { client } = gateway;
  await startWorker(gateway.rpcMaster, gateway.env).registered();
  const folder = temporaryFolder({ 'job.mjs': GATED_JOB, 'large.bin': randomBytes(9 * 2 ** 20) });
  const submit = (conf = {}) => client.submit(join(folder, 'job.mjs'), { args: [join(folder, 'gate')], conf });
  await expect(submit({ 'spark.files': join(folder, 'large.bin') })).rejects.toThrow(/The master's disk/);
  const [running, queued] = [await submit(), await submit()];
  for await (const line of client.logs(running.submissionId, { follow: true })) if (line === 'started') break;

  disk.fill();
  await expect(submit()).rejects.toThrow(/The master's disk/);
  writeFileSync(join(folder, 'gate'), '');
  await gateway.process.printed(/cannot write the state/);
  expect(await client.ready()).toBe(false);
  expect(await client.status(queued.submissionId)).toMatchObject({ driverState: 'SUBMITTED' });

  disk.free();
  expect(await client.wait(queued.submissionId)).toMatchObject({ driverState: 'FINISHED' });
  await client.wait((await submit()).submissionId);
  await gateway.stop('SIGKILL');
  await gateway.resume();
  expect((await client.list()).submissions.map(({ driverState }) => driverState)).toEqual([
    'FINISHED',
    'FINISHED',
    'FINISHED',
  ]);
  expect(await Array.fromAsync(client.logs(queued.submissionId))).toEqual(['started', 'ended']);
  using database = new DatabaseSync(join(disk.path, 'state.db'), { readOnly: true });
  expect(database.prepare('PRAGMA integrity_check').get()).toEqual({ integrity_check: 'ok' });
});
