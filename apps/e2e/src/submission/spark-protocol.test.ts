import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { startGateway, type TestGateway } from '../../testing/gateway.ts';
import { CLI, start, type Running } from '../../testing/processes.ts';
import exchanges from './fixtures/rest-exchanges.json' with { type: 'json' };
import { conforming } from './testing/contract.ts';
import { createRequest, DRIVER } from './testing/jobs.ts';

const refusal = (status: number) => ({ status, body: { action: 'ErrorResponse' } });
const success = (value: boolean) => ({ status: 200, body: { success: value } });

/** Our answer where it is not Spark's. docs/rest-api.md lists each. */
const DIFFERENCES: [RegExp, object][] = [
  [/^unknown action|^bad spark.driver.cores=100.5/, refusal(400)],
  [/^wrong method/, refusal(405)],
  [/^path \/json|^master web UI: \/json without/, { status: 200, body: { status: 'ALIVE' } }],
  [/^create a Python driver/, refusal(400)],
  [/^status of the Python driver/, success(false)],
  [/^(create|status|kill|killall) while the master is RECOVERING/, success(true)],
];

let gateway: TestGateway;
let worker: Running;
const ourIds = new Map<string, string>();

async function startWorker() {
  const flags = ['--master', gateway.rpcMaster, '--memory', '8g', '--work-dir', join(gateway.home, 'worker')];
  worker = start(process.execPath, [CLI, 'worker', ...flags], { env: gateway.env });
  await vi.waitUntil(async () => (await (await gateway.fetch('/json')).json()).aliveworkers === 1, 60_000);
}

beforeAll(async () => {
  gateway = await startGateway(['--workers', '0', '--conf', 'spark.deploy.recoveryTimeout=2s']);
  await startWorker();
});
afterAll(async () => {
  await gateway.client.killAll();
  worker.child.kill();
  await worker.ended;
  await gateway[Symbol.asyncDispose]();
});

async function reach(id: string, state: string) {
  for await (const { driverState } of gateway.client.watch(id)) if (driverState === state) return;
}

/** What was done to the recorded cluster between two requests. */
const PREPARATIONS: Record<string, () => Promise<void>> = {
  async killall() {
    const { submissionId } = await gateway.client.create(createRequest({ appArgs: ['600'], sparkProperties: {} }));
    ourIds.set('driver-20270105155320-0014', submissionId);
  },
  async 'status RELAUNCHING (supervised, its worker was lost)'() {
    const plain = await gateway.client.create(createRequest({ appArgs: ['600'], sparkProperties: {} }));
    ourIds.set('driver-20270105155934-0027', plain.submissionId);
    for (const id of [plain.submissionId, ourIds.get('driver-20270105155934-0026')!]) {
      await gateway.client.logs(id, { follow: true }).next();
    }
    worker.child.kill('SIGKILL');
  },
  async 'master web UI: /json/'() {
    const { successorId } = await gateway.client.status(ourIds.get('driver-20270105155934-0026')!);
    ourIds.set('driver-20270105155938-0028', successorId!);
    await startWorker();
    await reach(successorId!, 'RUNNING');
  },
  async 'readyz while the master is RECOVERING'() {
    await gateway.stop('SIGKILL');
    await gateway.resume();
  },
};

function translate<T>(recorded: T): T {
  const text = JSON.stringify(recorded)
    .replaceAll(/driver-\d{14}-\d{4}/g, (id) => ourIds.get(id) ?? id)
    .replaceAll('file:/data/app.jar', pathToFileURL(DRIVER).href);
  return JSON.parse(text);
}

/** Spark's body, less what names its own classes, machines and version. */
function comparable({ serverSparkVersion: _version, workerId, workerHostPort, ...body }: any) {
  const prefix = /^(Malformed request: |Exception from the cluster:)/.exec(body.message)?.[1];
  return {
    ...body,
    ...(prefix && { message: expect.stringMatching(prefix.startsWith('Malformed') ? `^${prefix}.` : 'absent.jar') }),
    ...(workerId && workerHostPort && { workerId: expect.any(String), workerHostPort: expect.stringMatching(/:\d+$/) }),
  };
}

test.for(exchanges as any[])('$name', async ({ name, request, response: recorded }) => {
  await PREPARATIONS[name]?.();
  const { method, path, headers, body, rawBody } = translate(request);
  if (recorded.body?.driverState && !name.includes('Python')) {
    await reach(translate(recorded.body.submissionId), recorded.body.driverState);
  }
  const response = await gateway.fetch(path, { method, headers, body: rawBody ?? JSON.stringify(body) });
  const answer = { status: response.status, body: await conforming(method, response) };

  const difference = DIFFERENCES.find(([pattern]) => pattern.test(name));
  if (difference) return expect(answer).toMatchObject(difference[1]);
  if (name.startsWith('master web UI')) {
    return expect(Object.keys(answer.body).sort()).toEqual(Object.keys(recorded.body).sort());
  }
  if (recorded.body.action === 'CreateSubmissionResponse') {
    expect(answer.body.submissionId).toMatch(/^driver-\d{14}-\d{4}$/);
    ourIds.set(recorded.body.submissionId, answer.body.submissionId);
  }
  expect(answer).toMatchObject({ status: recorded.status, body: comparable(translate(recorded.body)) });
  if (!recorded.body.unknownFields) expect(answer.body).not.toHaveProperty('unknownFields');
});
