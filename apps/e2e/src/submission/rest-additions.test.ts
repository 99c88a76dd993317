import { randomBytes } from 'node:crypto';
import { request } from 'node:http';
import { join } from 'node:path';
import { SubmissionClient } from 'firesteel/client';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startGateway, type TestGateway } from '../../testing/gateway.ts';
import { firesteel, temporaryFolder } from '../../testing/processes.ts';
import { conforming, document } from './testing/contract.ts';
import { createRequest, DRIVER } from './testing/jobs.ts';

let gateway: TestGateway;
beforeAll(async () => {
  gateway = await startGateway(['-c', 'spark.deploy.maxQueuedDrivers=6', '-c', 'spark.bundle.maxSize=1m']);
});
afterAll(() => gateway[Symbol.asyncDispose]());

async function call(method: string, path: string, init: RequestInit = {}) {
  const response = await gateway.fetch(path.startsWith('/') ? path : `/v1/submissions/${path}`, { method, ...init });
  return { status: response.status, body: await conforming(method, response) };
}

const create = (fields = {}, headers = {}) =>
  call('POST', 'create', { body: JSON.stringify(createRequest(fields)), headers });

async function namedToken(name: string, role = 'submit') {
  const { stdout, stderr } = await firesteel(['token', 'create', name, '--role', role], { env: gateway.env });
  expect(stderr).toBe('');
  return stdout.trim();
}

const operations = Object.entries<any>(document.paths).flatMap(([path, item]) =>
  Object.entries<any>(item).map(([method, { security }]) => ({
    method: method.toUpperCase(),
    path: path.replace(/\{\w+\}/, 'x'),
    isOpen: security?.length === 0,
  })),
);

test('only readyz and the documentation are open', () => {
  const open = operations.filter(({ isOpen }) => isOpen).map(({ path }) => path);
  expect(open.sort()).toEqual(['/docs', '/openapi.json', '/v1/submissions/readyz']);
});

test.for(operations)('$method $path follows the token rule', async ({ method, path, isOpen }) => {
  for (const authorization of ['', 'Bearer wrong']) {
    expect((await call(method, path, { headers: { authorization } })).status).toBe(isOpen ? 200 : 401);
  }
  expect((await call(method, path, { headers: { origin: 'http://elsewhere.invalid' } })).status).toBe(403);
});

test('the legacy gateway needs the token too, and a foreign Host is refused', async () => {
  for (const token of ['', 'wrong']) {
    await using client = new SubmissionClient(gateway.rpcMaster, { token, rest: false });
    await expect(client.create(createRequest())).rejects.toMatchObject({ code: 'unauthenticated' });
  }
  const status = await new Promise((resolve) =>
    request(`${gateway.url}/v1/submissions/readyz`, { headers: { host: 'elsewhere.invalid' } }, (response) =>
      resolve(response.resume().statusCode),
    ).end(),
  );
  expect(status).toBe(403);
});

test('serves its contract, its docs and the routes for operators', async () => {
  expect((await call('GET', '/openapi.json')).body).toEqual(document);
  const { body: page } = await call('GET', '/docs');
  expect(page).toContain('SwaggerUIBundle');
  expect(page).not.toMatch(/(src|href)="(https?:)?\/\//);
  expect((await call('GET', '/metrics')).body).toMatch(/^# TYPE /m);
  for (const path of ['/healthz', '/ui/']) expect((await call('GET', path)).status).toBe(200);
  expect((await call('GET', '/json/other')).status).toBe(404);
});

test('a job is uploaded once, awaited, and read from an offset', async () => {
  const { submissionId } = await gateway.client.submit(DRIVER, { args: ['0', '3'], env: { GREETING: 'hello' } });
  const { body } = await call('GET', `wait/${submissionId}`);
  expect(body).toMatchObject({ driverState: 'FAILED', exitCode: 3, name: 'driver.ts', owner: 'admin' });
  expect(body.submittedAt <= body.startedAt && body.startedAt <= body.endedAt).toBe(true);
  const { body: log } = await call('GET', `logs/${submissionId}?follow=true`);
  expect(log).toContain('greeting=hello\n');
  expect((await call('GET', `logs/${submissionId}?offset=9`)).body).toBe(log.slice(9));
  expect((await call('GET', `upload/${'0'.repeat(64)}`)).body.success).toBe(false);
  for (const route of ['wait', 'logs']) expect((await call('GET', `${route}/none`)).status).toBe(404);
});

test('a queued job says why it waits, until its deadline ends it', async () => {
  const sparkProperties = { 'spark.driver.cores': 1000, 'spark.driver.timeout': '1s' };
  const [queued, limited] = [await create(), await create({ sparkProperties })].map(({ body }) => body.submissionId);
  const { body } = await call('GET', `wait/${queued}?timeoutMs=10`);
  expect(body).toMatchObject({ driverState: 'SUBMITTED', reason: expect.stringContaining('core') });
  expect((await call('GET', `wait/${limited}`)).body).toMatchObject({
    driverState: 'KILLED',
    reason: expect.any(String),
  });
  await call('POST', 'killall');
});

test('idempotency keys and submissions belong to their owner, until the token is revoked', async () => {
  const [ann, bob, worker] = await Promise.all([namedToken('ann'), namedToken('bob'), namedToken('w', 'worker')]);
  const as = (token: string) => ({ authorization: `Bearer ${token}`, 'idempotency-key': 'nightly' });
  const { submissionId } = (await create({}, as(ann))).body;
  expect((await create({}, as(ann))).body).toMatchObject({ submissionId, repeated: true });
  expect((await create({ appArgs: ['other'] }, as(ann))).status).toBe(409);
  expect((await create({}, as(bob))).body.submissionId).not.toBe(submissionId);
  expect((await create({}, as(worker))).status).toBe(403);

  const headers = as(bob);
  expect((await call('GET', `status/${submissionId}`, { headers })).body.success).toBe(false);
  expect((await call('POST', `kill/${submissionId}`, { headers })).body.success).toBe(false);
  expect((await call('GET', `logs/${submissionId}`, { headers })).status).toBe(404);
  expect((await call('GET', 'list', { headers })).body.submissions).toMatchObject([{ owner: 'bob' }]);
  await call('POST', 'killall', { headers });
  expect(await gateway.client.status(submissionId)).toMatchObject({ driverState: 'SUBMITTED', owner: 'ann' });

  expect(await firesteel(['token', 'revoke', 'bob'], { env: gateway.env })).toMatchObject({ code: 0 });
  expect((await call('GET', 'list', { headers })).status).toBe(401);
  expect((await firesteel(['token', 'list'], { env: gateway.env })).stdout).toMatch(/ann +submit/);
  await call('POST', 'killall');
});

test('the list is filtered and paged, and a full queue refuses', async () => {
  const sparkProperties = { 'spark.driver.cores': 1000, 'spark.app.name': 'paged' };
  const ids = [];
  for (let count = 0; count < 6; count++) ids.unshift((await create({ sparkProperties })).body.submissionId);
  expect(await create()).toMatchObject({ status: 429, body: { code: 'queue-full' } });
  await gateway.client.kill(ids[0]);

  const query = 'list?name=paged&state=SUBMITTED&state=RUNNING&limit=3';
  const first = (await call('GET', query)).body;
  const second = (await call('GET', `${query}&cursor=${first.nextCursor}`)).body;
  expect([...first.submissions, ...second.submissions].map(({ submissionId }) => submissionId)).toEqual(ids.slice(1));
  for (const bad of ['state=BORED', 'limit=0', 'cursor=%21'])
    expect((await call('GET', `list?${bad}`)).status).toBe(400);
  await call('POST', 'killall');
});

test('a body or an upload over its limit is refused, on both gateways', async () => {
  expect((await create({ appArgs: ['x'.repeat(2 ** 20)] })).status).toBe(413);
  const folder = temporaryFolder({ 'job.ts': '', 'large.bin': randomBytes(8 * 2 ** 20) });
  for (const master of [gateway.master, gateway.rpcMaster]) {
    await using client = new SubmissionClient(master, { token: gateway.token, onWarning() {} });
    const submitting = client.submit(join(folder, 'job.ts'), { conf: { 'spark.files': join(folder, 'large.bin') } });
    await expect(submitting).rejects.toMatchObject({ code: 'too-large' });
  }
});

test('secrets appear in no log, status, list or verbose output', async () => {
  const job = join(temporaryFolder({ 'job.ts': 'console.log(process.env.KEY?.length)' }), 'job.ts');
  const flags = ['--env', 'KEY=hunter1', '-c', 'spark.db.password=hunter2', '-c', 'spark.db.url=pg://me:hunter3@db/x'];
  const run = await gateway.firesteel(['submit', '--deploy-mode', 'cluster', '--wait', '--verbose', ...flags, job]);
  expect(run).toMatchObject({ code: 0, stdout: '7\n', stderr: expect.stringContaining('spark.db.password=*****') });
  const appResource = `${gateway.url.replace('//', '//me:hunter4@')}/job.ts`;
  const failed = await gateway.client.wait((await gateway.client.create({ appResource })).submissionId);
  expect(failed.driverState).toBe('ERROR');
  const malformed = await call('POST', 'create', { body: '{"sparkProperties": {"spark.password": "hunter5"' });

  const pages = ['list', '/json', '/metrics', '/ui/', `logs/${failed.submissionId}`].map((path) => call('GET', path));
  const shown = [run, failed, malformed, await Promise.all(pages), await gateway.stop()];
  expect(JSON.stringify(shown)).not.toMatch(new RegExp(`hunter\\d|${gateway.token}`));
});
