import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startGateway, type TestGateway } from '../../testing/gateway.ts';
import { firesteel } from '../../testing/processes.ts';

let gateway: TestGateway;
beforeAll(async () => {
  gateway = await startGateway(['--workers', '0']);
});
afterAll(() => gateway[Symbol.asyncDispose]());

const status = (extra = '', token = gateway.token, id = 'a') =>
  `GET /v1/submissions/status/${id} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${token}\r\n${extra}\r\n`;
const open = () => connect(Number(new URL(gateway.url).port), '127.0.0.1').setEncoding('utf8');
const codesIn = (replies: string) => [...replies.matchAll(/HTTP\/1.1 (\d+)/g)].map(([, code]) => Number(code));

test('a status request from a foreign origin is refused', async () => {
  expect(codesIn(await text(open().end(status('Origin: http://other.test\r\n'))))).toEqual([403]);
});

test('a token that is revoked stops working on a connection that polls', async () => {
  const token = (await firesteel(['token', 'create', 'ann'], { env: gateway.env })).stdout.trim();
  const socket = open();
  const poll = async () => (socket.write(status('', token)), codesIn((await once(socket, 'data'))[0]));
  expect(await poll()).toEqual([200]);
  await firesteel(['token', 'revoke', 'ann'], { env: gateway.env });
  expect(await poll()).toEqual([401]);
  socket.destroy();
});

async function endedSubmission() {
  const { submissionId } = await gateway.client.create({ appResource: 'file:/job.ts' });
  await gateway.client.kill(submissionId);
  return submissionId;
}

test('requests that arrive together are each answered for their own token, in order', async () => {
  const token = (await firesteel(['token', 'create', 'bob'], { env: gateway.env })).stdout.trim();
  const id = await endedSubmission();
  const requests = [gateway.token, token, 'wrong', gateway.token].map((each) => status('', each, id));
  const socket = open();
  for (const round of [requests, requests, [status('Connection: close\r\n')]]) socket.write(round.join(''));
  const answers = [...(await text(socket)).matchAll(/"success":(\w+)|"code":"(\w+)"/g)].map(([, a, b]) => a ?? b);
  const round = ['true', 'false', 'unauthenticated', 'true'];
  expect(answers).toEqual([...round, ...round, 'false']);
});

test('the status of an ended submission stays the same until it is cleared', async () => {
  const id = await endedSubmission();
  const poll = async () => (await gateway.fetch(`/v1/submissions/status/${id}`)).json();
  const viaRoute = await (await gateway.fetch(`/v1/submissions/status/${id}?a=1`)).json();
  expect(viaRoute).toMatchObject({ success: true, driverState: 'KILLED' });
  expect([await poll(), await poll()]).toEqual([viaRoute, viaRoute]);
  await gateway.client.clear();
  expect(await poll()).toMatchObject({ success: false });
});

test('a connection that polls does not hold up the end of the gateway', async () => {
  const socket = open().on('error', () => {});
  socket.write(status());
  await once(socket, 'data');
  expect(await gateway.stop()).toMatchObject({ code: 0 });
});
