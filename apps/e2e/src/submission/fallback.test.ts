import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { SubmissionClient } from 'firesteel/client';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startGateway, type TestGateway } from '../../testing/gateway.ts';
import { DRIVER } from './testing/jobs.ts';

let gateway: TestGateway;
beforeAll(async () => {
  gateway = await startGateway();
});
afterAll(() => gateway[Symbol.asyncDispose]());

/** Leads to the REST port until it has dropped the reply to a create, and to `next` from then on. */
async function lossyProxy(next: string) {
  let hasDropped = false;
  const server = createServer((client) => {
    const upstream = connect(Number(new URL(hasDropped ? next : gateway.master).port), '127.0.0.1');
    const close = () => [client, upstream].forEach((socket) => socket.destroy());
    const wasOpenedBefore = !hasDropped;
    for (const socket of [client, upstream]) socket.on('error', close).on('close', close);
    client.on('data', (bytes) => (wasOpenedBefore && hasDropped ? close() : upstream.write(bytes)));
    upstream.on('data', (bytes) => {
      if (hasDropped || !bytes.includes('CreateSubmissionResponse')) return client.write(bytes);
      hasDropped = true;
      close();
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return `spark://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test.for([
  { way: 'retried', next: () => gateway.master, warningCount: 0 },
  { way: 'sent by the fallback', next: () => gateway.rpcMaster, warningCount: 1 },
])('a create whose reply is dropped, then $way, runs once', async ({ way, next, warningCount }) => {
  const warnings: string[] = [];
  const options = { token: gateway.token, onWarning: (warning: string) => warnings.push(warning) };
  await using client = new SubmissionClient(await lossyProxy(next()), options);
  const { submissionId, repeated } = await client.submit(DRIVER, { conf: { 'spark.app.name': way } });
  expect(repeated).toBe(true);
  expect(await client.wait(submissionId)).toMatchObject({ driverState: 'FINISHED' });
  expect((await gateway.client.list({ name: way })).submissions).toMatchObject([{ submissionId }]);
  expect(await Array.fromAsync(client.logs(submissionId))).toEqual(['greeting=undefined']);
  expect(warnings).toHaveLength(warningCount);
});

test('at the RPC port the client warns once, and everything works', async () => {
  const warnings: string[] = [];
  const options = { token: gateway.token, onWarning: (warning: string) => warnings.push(warning) };
  await using client = new SubmissionClient(gateway.rpcMaster, options);
  const { submissionId } = await client.submit(DRIVER, { args: ['600'], env: { GREETING: 'legacy' } });
  const lines = client.logs(submissionId, { follow: true });
  expect((await lines.next()).value).toBe('greeting=legacy');
  expect(await client.status(submissionId)).toMatchObject({ driverState: 'RUNNING' });
  expect((await client.list({ state: ['RUNNING'] })).submissions).toMatchObject([{ submissionId }]);
  expect(await client.kill(submissionId)).toMatchObject({ success: true });
  expect(await client.wait(submissionId)).toMatchObject({ driverState: 'KILLED' });
  await Array.fromAsync(lines);
  await client.clear();
  await expect(client.status(submissionId)).rejects.toMatchObject({ code: 'not-found' });
  expect(warnings).toEqual([expect.stringContaining('was not a REST server. Falling back')]);
});

test('spark.master.rest.enabled=false goes straight to the legacy gateway', async () => {
  const flags = ['--deploy-mode', 'cluster', '--wait', '-c', 'spark.master.rest.enabled=false'];
  const [right, wrong] = await Promise.all([
    gateway.firesteel(['submit', '--master', gateway.rpcMaster, ...flags, DRIVER, '0', '4']),
    gateway.firesteel(['submit', ...flags, DRIVER]),
  ]);
  expect(right).toMatchObject({
    code: 4,
    stdout: 'greeting=undefined\n',
    stderr: expect.not.stringContaining('Warning'),
  });
  expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining('7077') });
});
