import { readFileSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { docExamples } from '../../testing/docs.ts';
import { CLI, node, start, userProject } from '../../testing/processes.ts';
import { departuresFromContract } from './testing/contract.ts';
import { ask, crawl, startHistory } from './testing/history.ts';
import { SPIN_LINE, TOUR } from './testing/jobs.ts';

test('the API answers for a running application, and for its log after kill -9', async () => {
  const cwd = userProject({ 'job.ts': TOUR });
  const flags = ['--master', 'local[2]', '--conf', 'spark.eventLog.enabled=true'];
  const job = start(process.execPath, [CLI, 'submit', ...flags, 'job.ts', 'spin'], {
    cwd,
    env: { FIRESTEEL_HOME: cwd },
  });
  onTestFinished(() => void job.child.kill('SIGKILL'));
  const [, url] = await job.printed(/^UI (http:\/\/[\d.:]+)/m);
  await job.printed(/spinning/);
  const headers = { authorization: `Bearer ${readFileSync(join(cwd, 'token'), 'utf8').trim()}` };
  const live = async (path: string): Promise<any> =>
    (await fetch(`${url}/api/v1/applications${path}`, { headers })).json();

  const [{ id }] = await live('');
  const jobs = await live(`/${id}/jobs`);
  expect(jobs).toMatchObject([
    { status: 'RUNNING', numActiveTasks: 1 },
    { status: 'FAILED', numFailedTasks: 1 },
    { status: 'SUCCEEDED', numCompletedTasks: 2, numSkippedStages: 1 },
    { status: 'SUCCEEDED', numCompletedTasks: 6, name: expect.stringMatching(/^collect at job.ts:\d+$/) },
  ]);
  expect(await live(`/${id}/stages/0/0`)).toMatchObject({
    shuffleWriteRecords: 40,
    accumulatorUpdates: [{ name: 'rows', value: '1000' }],
  });
  expect(await live(`/${id}/storage/rdd`)).toMatchObject([{ name: 'pairs', numCachedPartitions: 4 }]);
  const threads = {
    path: `/api/v1/applications/${id}/executors/driver/threads`,
    status: 200,
    body: await live(`/${id}/executors/driver/threads`),
  };
  expect(JSON.stringify(threads.body)).toContain(`job.ts:${SPIN_LINE}:`);

  const history = await startHistory(join(cwd, 'events'));
  const replayedJobs = async () => (await ask(history.url, `/api/v1/applications/${id}/jobs`)).body;
  await expect.poll(replayedJobs, { timeout: 30_000 }).toEqual(jobs);
  job.child.kill('SIGKILL');
  await job.ended;
  const answers = await crawl(history.url, id);
  expect(answers[0].body.attempts).toMatchObject([{ completed: false }]);
  expect(departuresFromContract([threads, ...answers])).toEqual([]);
  expect(JSON.stringify(answers)).not.toContain('hunter2');
});

test('an open connection to the UI does not keep a finished program alive', async () => {
  const cwd = userProject({
    'job.ts': `import { SparkContext } from 'firesteel';
      const { Request } = globalThis;
      const sc = await SparkContext.create({ conf: { 'spark.ui.port': '0' } });
      console.log(sc.uiWebUrl);
      for await (const _ of process.stdin);
      console.log('own Request:', globalThis.Request === Request);`,
  });
  const job = start(process.execPath, ['job.ts'], { cwd, env: { FIRESTEEL_TOKEN: 'right' } });
  onTestFinished(() => void job.child.kill());
  const { port } = new URL((await job.printed(/^http\S+(?=\n)/m))[0]);
  const socket = connect(Number(port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  expect((await fetch(`http://127.0.0.1:${port}/jobs/`, { headers: { authorization: 'Bearer right' } })).status).toBe(
    200,
  );
  job.child.stdin.end();
  expect(await job.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('own Request: true') });
});

test('the progress bar shows only on a terminal, and makes way for other output', async () => {
  const cwd = userProject({
    'job.ts': `import { SparkContext } from 'firesteel';
      import { existsSync, writeFileSync } from 'node:fs';
      import { setTimeout } from 'node:timers/promises';
      if (process.argv[2]) process.stderr.isTTY = true;
      const write = process.stderr.write.bind(process.stderr);
      process.stderr.write = (text) => (String(text).includes('Stage') && setImmediate(release), write(text));
      const release = () => existsSync('seen') || (console.error('own line'), writeFileSync('seen', ''));
      if (!process.argv[2]) void setTimeout(1200).then(release);
      await using sc = await SparkContext.create({ master: 'local[1]', conf: { 'spark.ui.enabled': 'false' } });
      await sc.parallelize([1], 1).foreach(async () => { while (!existsSync('seen')) await setTimeout(20); });`,
  });
  const { stderr } = await node(['job.ts', 'terminal'], { cwd, env: { TERM: 'xterm' } });
  // oxlint-disable-next-line no-control-regex -- the sequence that erases a line
  expect(stderr).toMatch(/Stage 0 ╌+ 0\/1, 1 running · foreach at job.ts:\d+[^]*\u001B\[2K\S*own line\n/);
  rmSync(join(cwd, 'seen'));
  expect((await node(['job.ts'], { cwd, env: { TERM: 'xterm' } })).stderr).toBe('own line\n');
});

test.for(docExamples('docs/monitoring.md'))('the example under "$heading" prints what it says', async ({ code }) => {
  const cwd = userProject({ 'job.ts': code });
  const [, want] = /^console\.log.* \/\/ (.*)$/m.exec(code)!;
  expect(await node(['job.ts'], { cwd, env: { FIRESTEEL_HOME: cwd } })).toMatchObject({ code: 0, stdout: `${want}\n` });
});
