// Runs a gateway through many submissions with faults, and checks that what it holds stays flat.
// Usage: node apps/bench/src/endurance/gateway.ts [SUBMISSIONS]
import assert from 'node:assert/strict';
import { spawn, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { on, once } from 'node:events';
import { mkdirSync, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface, type Interface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { SubmissionClient, type SubmitOptions } from 'firesteel/client';
import { expectFlat, report, usageOf, type Usage } from './usage.ts';

const submissions = Number(process.argv[2] ?? 2000);
const SAMPLES = 10;
/** A restart would hide the gateway's leaks, so it is killed only before this sample. */
const SETTLED_SAMPLE = 3;
const AT_ONCE = 3;
const CLI = join(import.meta.dirname, '../../../cli/bin/firesteel.js');
const DRIVER = join(import.meta.dirname, 'driver.ts');
const RETENTIONS = [
  'deploy.statusRetention',
  'deploy.logRetention',
  'deploy.bundleRetention',
  'worker.cleanup.appDataTtl',
];

using folder = mkdtempDisposableSync(join(tmpdir(), 'firesteel-endurance-'));
const token = randomUUID();
const env = { ...process.env, FIRESTEEL_HOME: folder.path, FIRESTEEL_TOKEN: token, TMPDIR: join(folder.path, 'tmp') };
mkdirSync(env.TMPDIR);

class Gateway implements AsyncDisposable {
  ports = ['0', '0'];
  child!: ChildProcess;
  #lines!: Interface;

  async start(flags: string[] = []): Promise<void> {
    const args = ['gateway', '--port', this.ports[0], '--rpc-port', this.ports[1], '--cores', '2', ...flags];
    this.child = spawn(process.execPath, ['--import', import.meta.resolve('./heap-probe.ts'), CLI, ...args], {
      env: { ...env, NODE_DISABLE_COMPILE_CACHE: '1' },
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    this.#lines = createInterface(this.child.stdout!);
    this.ports = await Promise.all([this.#printed(/^Submit to .*:(\d+)$/), this.#printed(/^Workers join .*:(\d+)$/)]);
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    if (this.child.kill(signal)) await once(this.child, 'exit');
  }

  async measure(): Promise<Usage> {
    // What a killed driver leaves takes a moment to go.
    await sleep(500);
    this.child.kill('SIGUSR2');
    return { heapMiB: Number(await this.#printed(/^Live heap (.*)$/)), ...usageOf(this.child.pid!, folder.path) };
  }

  async #printed(pattern: RegExp): Promise<string> {
    for await (const [line] of on(this.#lines, 'line', { close: ['close'] }))
      if (pattern.test(line)) return pattern.exec(line)![1];
    throw new Error('The gateway has ended');
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop('SIGTERM');
  }
}

await using gateway = new Gateway();
await gateway.start();
await using client = new SubmissionClient(`spark://127.0.0.1:${gateway.ports[0]}`, { token });
const atStart = await gateway.measure();

async function submit(behaviour: string, options?: SubmitOptions): Promise<string> {
  return (await client.submit(DRIVER, { args: [behaviour], ...options })).submissionId;
}

async function ends(state: string, submissionId: Promise<string> | string): Promise<void> {
  assert.equal((await client.wait(await submissionId)).driverState, state);
}

/** Starts a driver that hangs, with a reader that leaves in the middle of its log. */
async function hanging(): Promise<string> {
  const submissionId = await submit('hang');
  for await (const line of client.logs(submissionId, { follow: true })) if (line === 'started') break;
  return submissionId;
}

async function killed(submissionId: string): Promise<void> {
  await client.kill(submissionId);
  await client.wait(submissionId);
}

const WORK: ((round: number) => Promise<unknown>)[] = [
  () => ends('FINISHED', submit('succeed')),
  () => ends('FAILED', submit('throw')),
  () => ends('FAILED', submit('crash')),
  () => ends('FINISHED', submit('leave a child')),
  async () => killed(await hanging()),
  async () => killed(await submit('hang')),
  () => ends('KILLED', submit('hang', { conf: { 'spark.driver.timeout': '200ms' } })),
  async () => ends('ERROR', (await client.create({ appResource: `file:${folder.path}/absent.ts` })).submissionId),
  async (round) => {
    await assert.rejects(submit('succeed', { conf: { 'spark.driver.cores': 'many' } }));
    const options = { idempotencyKey: `key-${round}` };
    const [first, repeat] = await Promise.all([submit('succeed', options), submit('succeed', options)]);
    assert.equal(first, repeat);
    await ends('FINISHED', first);
  },
  (round) => (round % 20 < 10 ? ends('FINISHED', submit('compute')) : ends('FAILED', submit('compute and crash'))),
];

const samples: Usage[] = [];
for (let round = 0; samples.length < SAMPLES;) {
  const until = ((samples.length + 1) * submissions) / SAMPLES;
  const submitter = async (): Promise<void> => {
    while (round < until) await WORK[round % WORK.length](round++);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, submitter));
  if (samples.length < SETTLED_SAMPLE - 1) {
    const survivor = await hanging();
    await gateway.stop('SIGKILL');
    await gateway.start();
    await killed(survivor);
  }
  samples.push(await gateway.measure());
  report(`${round} submissions`, samples.at(-1)!);
}
expectFlat(samples[SETTLED_SAMPLE - 1], samples.at(-1)!, {
  heapMiB: 4,

  processes: 0,
  descriptors: 4 * AT_ONCE,
});

// Statuses, logs and folders are kept for days. A gateway removes what has expired as it starts, and every ten minutes.
await gateway.stop('SIGTERM');
await gateway.start(RETENTIONS.flatMap((name) => ['--conf', `spark.${name}=1ms`]));
let swept = await gateway.measure();
for (let tries = 0; tries < 60 && swept.files > atStart.files; tries++) swept = await gateway.measure();
report('once expired', swept);
expectFlat(atStart, swept, { processes: 0, files: 0, diskMiB: 10 });
