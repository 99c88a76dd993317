import { SubmissionClient, type Submission } from 'firesteel/client';
import { expect, test } from 'vitest';
import { scriptedMaster } from '../../../../libs/client/src/testing/servers.ts';
import { startGateway } from '../../testing/gateway.ts';
import { firesteel } from '../../testing/processes.ts';
import { conforming } from './testing/contract.ts';
import { createRequest } from './testing/jobs.ts';

const JAR = { appResource: 'file:/app.jar', mainClass: 'demo.Driver' };

/** A stand-in for Apache Spark, which the interop tests run for real. */
async function sparkAndGateway(...flags: string[]) {
  const state = { byId: new Map<string, string>(), isAway: false, dropsCreates: false, garbles: '' };
  const { address, seen } = await scriptedMaster('4.1.2', ({ action, url }, response) => {
    if (state.isAway) return { success: false, message: 'Current state is not alive: RECOVERING.' };
    const submissionId = action === 'create' ? `driver-${seen.length}` : url.pathname.split('/').at(-1)!;
    if (submissionId === state.garbles) return void response.writeHead(500).end('{}');
    if (action !== 'status') state.byId.set(submissionId, action === 'create' ? 'RUNNING' : 'KILLED');
    if (action === 'create' && state.dropsCreates) return void response.destroy();
    return { submissionId, success: state.byId.has(submissionId), driverState: state.byId.get(submissionId) };
  });
  const creates = () => seen.filter(({ action }) => action === 'create');
  return { state, creates, gateway: await startGateway(['--spark', `spark://${address}`, '--workers', '0', ...flags]) };
}

test('a forwarded submission runs once, and its kill and status outlast either side', async () => {
  const { state, creates, gateway } = await sparkAndGateway();
  await using _gateway = gateway;
  const { client } = gateway;
  const once = (idempotencyKey: string, request = JAR) => client.create(request, { idempotencyKey });

  const [first, second] = await Promise.all([once('a'), once('a')]);
  expect(second.submissionId).toBe(first.submissionId);
  await expect(once('a', { ...JAR, mainClass: 'Other' })).rejects.toMatchObject({ code: 'conflict' });
  state.dropsCreates = true;
  const lost = await once('b');
  expect(await once('b')).toEqual({ ...lost, repeated: true });
  expect(await client.status(lost.submissionId)).toMatchObject({
    driverState: 'ERROR',
    reason: expect.stringMatching(/may run/),
  });
  expect(creates().map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);

  Object.assign(state, { dropsCreates: false, isAway: true });
  await expect(once('c')).rejects.toMatchObject({ code: 'unreachable' });
  expect(await client.kill(first.submissionId)).toMatchObject({ success: true });
  await gateway.stop('SIGKILL');
  state.isAway = false;
  await gateway.resume();
  const killed = await client.wait(first.submissionId);
  expect(killed).toMatchObject({ driverState: 'KILLED', sparkSubmissionId: 'driver-1' });

  const forgotten = await once('c');
  state.byId.clear();
  expect(await client.wait(forgotten.submissionId)).toMatchObject({ reason: expect.stringMatching(/no longer knows/) });
  expect(await conforming('GET', await gateway.fetch(`/v1/submissions/status/${first.submissionId}`))).toMatchObject(
    killed,
  );
});

test("one list pages through both kinds, on both gateways, and shows only the owner's", async () => {
  await using gateway = (await sparkAndGateway()).gateway;
  const token = (await firesteel(['token', 'create', 'ann'], { env: gateway.env })).stdout.trim();
  await using ann = new SubmissionClient(gateway.rpcMaster, { token, rest: false });
  const others = await gateway.client.create(JAR);
  const ids: string[] = [];
  for (const kind of 'jttjjjtt') ids.push((await ann.create(kind === 'j' ? JAR : createRequest())).submissionId);

  for (const limit of [1, 3, 8, 9]) {
    const found: Submission[] = [];
    for (let page = await ann.list({ limit }); ; page = await ann.list({ limit, cursor: page.nextCursor })) {
      found.push(...page.submissions);
      if (!page.nextCursor) break;
    }
    expect(found.map(({ submissionId }): string => submissionId).sort()).toEqual(ids.toSorted());
    expect(found).toEqual(found.toSorted((a, b) => b.submittedAt - a.submittedAt));
  }
  expect((await ann.list({ owner: 'admin' })).submissions).toEqual([]);
  expect(await ann.kill(others.submissionId)).toMatchObject({ success: false });
  await expect(ann.status(others.submissionId)).rejects.toMatchObject({ code: 'not-found' });
  expect((await gateway.client.list()).submissions).toHaveLength(9);
});

test("the gateway's deadline binds forwarded drivers but for one with 0, even behind one that Spark fails on", async () => {
  const { state, gateway } = await sparkAndGateway('--conf', 'spark.driver.timeout=1s');
  await using _gateway = gateway;
  const { client } = gateway;
  await client.create(JAR);
  state.garbles = 'driver-1';
  const unbound = await client.create({ ...JAR, sparkProperties: { 'spark.driver.timeout': '0' } });
  const bound = await client.create(JAR);
  expect(await client.wait(bound.submissionId)).toMatchObject({
    driverState: 'KILLED',
    reason: expect.stringMatching(/deadline/),
  });
  expect(await client.status(unbound.submissionId)).toMatchObject({ driverState: 'RUNNING' });
});
