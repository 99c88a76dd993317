import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startGateway, type TestGateway } from '../../testing/gateway.ts';
import { CLI, start, temporaryFolder } from '../../testing/processes.ts';
import { DRIVER } from './testing/jobs.ts';

let gateway: TestGateway;
beforeAll(async () => {
  gateway = await startGateway();
});
afterAll(() => gateway[Symbol.asyncDispose]());

const submit = (args: string[], options = {}) =>
  gateway.firesteel(['submit', '--deploy-mode', 'cluster', ...args], options);

function submitAndWait(args: string[]) {
  const flags = ['--master', gateway.master, '--deploy-mode', 'cluster', '--wait'];
  return start(process.execPath, [CLI, 'submit', ...flags, ...args], { env: gateway.env });
}

test('submit prints the id that the other commands take', async () => {
  const flags = ['--name', 'a\u001B[2Jb', '--idempotency-key', 'k', '--env', 'GREETING', DRIVER, '600'];
  const env = { GREETING: 'hi' };
  const id = (await submit(flags, { env })).stdout.trim();
  await gateway.client.logs(id, { follow: true }).next();
  const [repeat, status, list, logs] = await Promise.all([
    submit(['--json', ...flags], { env }),
    gateway.firesteel(['submit', '--status', id]),
    gateway.firesteel(['list', '--state', 'running']),
    gateway.firesteel(['logs', id]),
  ]);
  expect(JSON.parse(repeat.stdout)).toEqual({ submissionId: id, repeated: true });
  expect(status.stdout).toMatch(/^State +RUNNING$/m);
  expect(list.stdout).toMatch(new RegExp(`^${id} +RUNNING +admin .* a \\[2Jb$`, 'm'));
  expect(logs.stdout).toBe('greeting=hi\n');

  expect(await gateway.firesteel(['kill', id])).toMatchObject({ code: 0 });
  const waited = await gateway.firesteel(['wait', '--json', id]);
  expect([waited.code, JSON.parse(waited.stdout).driverState]).toEqual([143, 'KILLED']);
});

test('every refusal exits non-zero', async () => {
  const outcomes = await Promise.all([
    gateway.firesteel(['status', 'none']),
    gateway.firesteel(['submit', '--kill', 'none']),
    submit(['absent.ts']),
    submit([DRIVER], { env: { FIRESTEEL_TOKEN: 'wrong' } }),
    submit(['--wait', '--proxy-user', 'nobody', DRIVER]),
  ]);
  expect(outcomes.map(({ code }) => code)).toEqual([1, 1, 101, 1, 1]);
  expect(outcomes[4].stderr).toContain('spark.worker.proxyUsers');
});

test('a job takes its imports, --files and --jars along, and a package tarball is a job too', async () => {
  const cwd = temporaryFolder({
    'job.ts': `import { readFileSync } from 'node:fs'; import extra from 'extra'; import { own } from './own.ts';
      export function main(args: string[]) { console.log(own, extra, readFileSync('words.txt', 'utf8'), args); }`,
    'own.ts': `export const own = 'own';`,
    'words.txt': 'words',
    'package/package.json': '{ "name": "extra", "main": "main.js" }',
    'package/main.js': `module.exports = 'extra'; if (require.main === module) console.log('packed');`,
  });
  execFileSync('tar', ['czf', 'job.tgz', 'package'], { cwd });
  const outcomes = await Promise.all([
    submit(['--wait', '--class', 'main', '--files', 'words.txt', '--jars', 'package', 'job.ts', 'x'], { cwd }),
    submit(['--wait', 'job.tgz'], { cwd }),
  ]);
  expect(outcomes).toMatchObject([
    { code: 0, stdout: "own extra words [ 'x' ]\n" },
    { code: 0, stdout: 'packed\n' },
  ]);
});

test('Ctrl-C detaches and says how to kill', async () => {
  const waiting = submitAndWait([DRIVER, '600']);
  await waiting.printed(/greeting/);
  waiting.child.kill('SIGINT');
  const { code, stderr } = await waiting.ended;
  expect(code).toBe(130);
  const [, id] = /firesteel kill (\S+) --master spark:/.exec(stderr)!;
  expect(await gateway.client.kill(id)).toMatchObject({ success: true });
});

test('--wait outlasts a crash of the gateway, or gives it up with a code of its own', async () => {
  const folder = temporaryFolder({
    'job.ts': `import { existsSync } from 'node:fs';
      console.log('before');
      setInterval(() => existsSync(process.argv[2]) && (console.log('after'), process.exit(7)), 50);`,
  });
  const job = [join(folder, 'job.ts'), join(folder, 'go')];
  const [patient, hasty] = [submitAndWait(job), submitAndWait(['-c', 'spark.submit.reconnectTimeout=0', ...job])];
  await Promise.all([patient.printed(/before/), hasty.printed(/before/)]);
  await gateway.stop('SIGKILL');
  expect(await hasty.ended).toMatchObject({ code: 69, stderr: expect.stringContaining('firesteel wait driver-') });
  writeFileSync(job[1], '');
  await gateway.resume();
  expect(await patient.ended).toMatchObject({ code: 7, stdout: 'before\nafter\n' });
});
