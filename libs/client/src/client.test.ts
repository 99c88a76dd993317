import { expect, onTestFinished, test } from 'vitest';
import { SubmissionClient, type ClientOptions } from './index.ts';
import { closedPort, closingPort, scriptedMaster, webUi } from './testing/servers.ts';

const SPARK = '4.1.2';
const FIRESTEEL = 'firesteel-0.1.0';
const JAR = { appResource: 'file:/app.jar', mainClass: 'demo.Driver' };
const accept = () => ({ submissionId: 'driver-1', driverState: 'RUNNING', message: '' });
const standBy = () => ({
  success: false,
  message: 'Current state is not alive: STANDBY. Can only do so in ALIVE state.',
});

function connect(addresses: string[], options: ClientOptions = {}, scheme = 'spark') {
  const client = new SubmissionClient(`${scheme}://${addresses.join(',')}`, { token: '', ...options });
  onTestFinished(() => client.close());
  return client;
}

test.for([
  { call: 'create', run: (client) => client.create(JAR) },
  { call: 'status', run: (client) => client.status('driver-1') },
  { call: 'kill', run: (client) => client.kill('driver-1') },
])('$call passes a closed and a standby master, and stops at the first live one', async ({ call, run }) => {
  const masters = await Promise.all([standBy, accept, accept].map((script) => scriptedMaster(SPARK, script)));
  await run(connect([await closedPort(), ...masters.map(({ address }) => address)]));
  expect(masters.map(({ seen }) => seen.map(({ action }) => action))).toEqual([[call], [call], []]);
});

test('kill passes a master that does not know the id, and reports it if no other takes the request', async () => {
  const stranger = await scriptedMaster(SPARK, () => ({ success: false, message: 'It does not exist' }));
  const owner = await scriptedMaster(SPARK, accept);
  expect(await connect([stranger.address, owner.address]).kill('driver-1')).toMatchObject({ success: true });
  for (const others of [[], [await closedPort()]]) {
    const outcome = await connect([stranger.address, ...others]).kill('driver-1');
    expect(outcome).toEqual({ success: false, message: 'It does not exist' });
  }
});

test('names every master when none answers', async () => {
  const addresses = [await closedPort(), (await scriptedMaster(SPARK, standBy)).address];
  const error = await connect(addresses)
    .create(JAR)
    .catch((error) => error);
  expect(error.code).toBe('unreachable');
  for (const address of addresses) expect(error.message).toContain(address);
  expect(await connect([addresses[0]]).ready()).toBe(false);
});

test.for([
  { loss: 'dropped', lose: (_seen, response) => void response.destroy() },
  { loss: 'late', lose: () => {} },
  { loss: "replaced by a proxy's 502", lose: (_seen, response) => void response.writeHead(502).end('Bad gateway') },
])('a create whose reply is $loss goes to Spark once, and to no other master', async ({ lose }) => {
  const [first, second] = [await scriptedMaster(SPARK, lose), await scriptedMaster(SPARK, accept)];
  const creating = connect([first.address, second.address], { timeoutMs: 2000 }).create(JAR);
  await expect(creating).rejects.toMatchObject({ code: 'outcome-unknown' });
  expect([first.seen.length, second.seen.length]).toEqual([1, 0]);
});

test('a create whose reply is dropped goes to Firesteel again with the same key', async () => {
  const { address, seen } = await scriptedMaster(FIRESTEEL, (_seen, response) =>
    seen.length === 1 ? void response.destroy() : accept(),
  );
  expect(await connect([address]).create(JAR)).toMatchObject({ submissionId: 'driver-1' });
  expect(seen[0].headers['idempotency-key']).toMatch(/.{16}/);
  expect(seen[1]).toEqual(seen[0]);
});

test.for([
  [401, 'unauthenticated'],
  [403, 'forbidden'],
])('status %i is final: no fallback and no other master', async ([status, code]) => {
  const warnings = [];
  const first = await scriptedMaster(FIRESTEEL, (_seen, response) => void response.writeHead(status).end('No'));
  const second = await scriptedMaster(FIRESTEEL, accept);
  const client = connect([first.address, second.address], { onWarning: (warning) => warnings.push(warning) });
  await expect(client.create(JAR)).rejects.toMatchObject({ name: 'SubmissionError', code });
  expect([first.seen.length, second.seen.length, warnings.length]).toEqual([1, 0, 0]);
});

test.for([
  { place: 'a web UI', listen: webUi, advice: /web UI.*REST port, 6066/ },
  { place: "Spark's RPC port", listen: closingPort, advice: /Apache Spark's RPC port, use .* REST port, 6066/ },
])('at $place it says which port to use', async ({ listen, advice }) => {
  const client = connect([await listen()]);
  for (const call of [() => client.create(JAR), () => client.status('x'), () => client.list()]) {
    await expect(call()).rejects.toMatchObject({ code: 'wrong-port', message: expect.stringMatching(advice) });
  }
});

test('a silent master times out, and a signal ends a call with its own reason', async () => {
  const { address } = await scriptedMaster(SPARK, () => {});
  await expect(connect([address], { timeoutMs: 100 }).status('x')).rejects.toMatchObject({ code: 'timeout' });
  const signal = AbortSignal.timeout(50);
  await expect(connect([address]).wait('x', { signal })).rejects.toMatchObject({ name: 'TimeoutError' });
});

test('mesos:// gets create, status and kill, with its own states passed through', async () => {
  const states = ['QUEUED', 'FINISHED'];
  const { address, seen } = await scriptedMaster('3.5.0', ({ action }) => ({
    ...accept(),
    driverState: action === 'status' ? states.shift() : undefined,
  }));
  const client = connect([address], {}, 'mesos');
  const { submissionId } = await client.create(JAR);
  const watched = await Array.fromAsync(client.watch(submissionId), ({ driverState }) => driverState);
  expect(watched).toEqual(['QUEUED', 'FINISHED']);
  expect(await client.kill(submissionId)).toMatchObject({ success: true });
  expect(seen[0].body).toMatchObject({ action: 'CreateSubmissionRequest', appArgs: [], environmentVariables: {} });
});

test('says what Apache Spark cannot do', async () => {
  const client = connect([(await scriptedMaster(SPARK, accept)).address]);
  for (const call of [
    () => client.list(),
    () => client.logs('x').next(),
    () => client.submit(`${import.meta.dirname}/errors.ts`),
  ]) {
    await expect(call()).rejects.toMatchObject({ code: 'unsupported' });
  }
});

test('a followed log resumes inside a character, and goes on with the successor', async () => {
  const logs = { first: Buffer.from('één\ntwee\n'), second: Buffer.from('drie') };
  let isCut = false;
  const { address } = await scriptedMaster(FIRESTEEL, ({ action, url }, response) => {
    const submissionId = url.pathname.split('/').at(-1);
    if (action === 'status' && submissionId === 'second') return { submissionId, driverState: 'FINISHED' };
    if (action === 'status')
      return { submissionId, driverState: isCut ? 'RELAUNCHING' : 'RUNNING', successorId: 'second' };
    if (isCut) return void response.end(logs[submissionId].subarray(Number(url.searchParams.get('offset'))));
    isCut = true;
    response.write(logs.first.subarray(0, 3), () => response.socket.end());
  });
  const client = connect([address]);
  expect(await Array.fromAsync(client.logs('first', { follow: true }))).toEqual(['één', 'twee', 'drie']);
  expect(await client.wait('first')).toEqual({ submissionId: 'second', driverState: 'FINISHED' });
});
