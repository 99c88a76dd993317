import { appendFileSync, cpSync, globSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { zipApi } from '@firesteel/bundle';
import { load } from 'cheerio';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { firesteel, temporaryFolder, writeFiles } from '../../testing/processes.ts';
import {
  ask,
  comparable,
  crawl,
  LOST_EXECUTOR,
  RECORDED_LOGS,
  RECORDINGS,
  startHistory,
  WORD_STATS,
  type Answer,
} from './testing/history.ts';
import { departuresFromContract } from './testing/contract.ts';

const recorded: Answer[] = globSync(join(RECORDINGS, '*/responses.json')).flatMap((file) =>
  JSON.parse(readFileSync(file, 'utf8')),
);
const LOG = readFileSync(join(RECORDED_LOGS, WORD_STATS), 'utf8');
const linesOf = (id: string) => LOG.replaceAll(WORD_STATS, id).split(/(?<=\n)/);
const states = async (url: string) =>
  Object.fromEntries((await ask(url, '/json')).body.map(({ log, status }: any) => [log, status]));

test("the answers are those of Spark's History Server, and as the OpenAPI document says", async () => {
  const { url, child, ended } = await startHistory(RECORDED_LOGS);
  expect(recorded).toHaveLength(102);
  for (const answer of recorded) expect(comparable(await ask(url, answer.path))).toEqual(comparable(answer));
  expect(departuresFromContract([...recorded, ...(await crawl(url, LOST_EXECUTOR))])).toEqual([]);

  const ids = async (query: string) => (await ask(url, `/api/v1/applications?${query}`)).body.map(({ id }: any) => id);
  expect(await ids('minDate=2027-01-05T15:54:00.000GMT')).toEqual([LOST_EXECUTOR]);
  expect(await ids('maxEndDate=2027-01-05T15:54:00.000GMT')).toEqual([WORD_STATS]);

  const zip = await (await fetch(`${url}/api/v1/applications/${WORD_STATS}/logs`)).bytes();
  const [entry] = zipApi().ZipEntry.read(zip);
  expect([entry.name, String(await entry.content())]).toEqual([WORD_STATS, LOG]);
  child.kill();
  expect(await ended).toMatchObject({ code: 0, stderr: '' });
});

test('a damaged log is shown as damaged, keeps what it can, and hides no other', async () => {
  const folder = temporaryFolder({
    'bad-line': linesOf('bad-line').toSpliced(40, 0, 'oops\n').join(''),
    'cut-short': linesOf('cut-short').slice(0, 40).join(''),
    'a-cut-copy': LOG.slice(0, 50_000),
    'noise.zstd': 'not zstd',
    empty: '',
  });
  cpSync(RECORDED_LOGS, folder, { recursive: true });
  const { url } = await startHistory(folder);
  expect(await states(url)).toEqual({
    ...Object.fromEntries(
      ['bad-line', 'cut-short', 'a-cut-copy', 'noise.zstd', 'empty'].map((name) => [name, 'DAMAGED']),
    ),
    [WORD_STATS]: 'FINISHED',
    [`eventlog_v2_${LOST_EXECUTOR}`]: 'FINISHED',
  });
  for (const id of ['bad-line', WORD_STATS])
    expect((await ask(url, `/api/v1/applications/${id}/jobs`)).body).toHaveLength(5);
  const page = load(await (await fetch(`${url}/history/bad-line`)).text());
  expect(page('.alert').text()).toContain('bad-line, line 41: it is not JSON');
});

test('a log that is being written is followed to its end', async () => {
  const lines = linesOf('growing');
  const folder = temporaryFolder({ 'growing.inprogress': lines.slice(0, 12).join('') + lines[12].slice(0, 30) });
  const { url } = await startHistory(folder);
  const jobs = async () => (await ask(url, '/api/v1/applications/growing/jobs')).body.map(({ status }: any) => status);
  expect([await states(url), await jobs()]).toEqual([{ 'growing.inprogress': 'INCOMPLETE' }, ['RUNNING']]);
  appendFileSync(join(folder, 'growing.inprogress'), lines[12].slice(30) + lines.slice(13).join(''));
  renameSync(join(folder, 'growing.inprogress'), join(folder, 'growing'));
  expect([await jobs(), await states(url)]).toEqual([Array(5).fill('SUCCEEDED'), { growing: 'FINISHED' }]);
});

test('a large log is listed by its ends, and the attempts of an application are kept apart', async () => {
  const attempt = (id: number) =>
    linesOf('retried').map((line) =>
      line.replace(
        /"Timestamp":(\d+),"User"/,
        (_, time) => `"App Attempt ID":"${id}","Timestamp":${Number(time) + id},"User"`,
      ),
    );
  const padding = `{"Event":"Other","Text":"${'x'.repeat(2_000_000)}"}\n`;
  const folder = temporaryFolder({
    retried_1: attempt(1)
      .filter((line) => !line.includes('JobStart'))
      .join(''),
    retried_2: attempt(2).toSpliced(20, 0, padding).join(''),
  });
  const { url } = await startHistory(folder);
  const get = async (path: string) => (await ask(url, `/api/v1/applications/retried${path}`)).body;
  expect((await get('')).attempts).toMatchObject([{ attemptId: '2', completed: true }, { attemptId: '1' }]);
  expect([(await get('/1/jobs')).length, (await get('/2/jobs')).length, (await get('/jobs')).length]).toEqual([
    0, 5, 5,
  ]);
});

test('no page fails on logs whose lines are lost, repeated, moved or given odd values', async () => {
  const folder = temporaryFolder();
  const { url } = await startHistory(folder);
  const odd = fc.constantFrom('-1', '0', '1', '2', '1e15', '0.5', 'null', '"x"', '[]', '{}', '"__proto__"');
  const edit = fc.record({
    kind: fc.constantFrom('drop', 'copy', 'value', 'value'),
    line: fc.nat(),
    other: fc.nat(),
    value: odd,
  });
  const samples = await fc.sample(fc.array(edit, { minLength: 20, maxLength: 60 }), { seed: 1, numRuns: 20 });
  for (const [index, edits] of samples.entries()) {
    const lines = linesOf(`fuzz-${index}`);
    const head = lines.splice(0, lines.findIndex((line) => line.includes('ApplicationStart')) + 1);
    for (const { kind, line, other, value } of edits) {
      const at = line % lines.length;
      const values = [...lines[at].matchAll(/(?<=":)(\d+|"[^"\\]*")/g)];
      const { index: start, 0: old } = values[other % values.length];
      if (kind === 'drop') lines.splice(at, 1);
      else if (kind === 'copy') lines.splice(other % lines.length, 0, lines[at]);
      else lines[at] = lines[at].slice(0, start) + value + lines[at].slice(start + old.length);
    }
    writeFiles(folder, { [`fuzz-${index}`]: [...head, ...lines].join('') });
    const ids = [0, 1, 2, 3, 4];
    const pages = [
      'jobs/',
      'stages/',
      'storage/',
      'storage/rdd/?id=2',
      'executors/',
      'executors/json',
      `api/v1/applications/fuzz-${index}/stages?details=true&withSummaries=true`,
    ];
    for (const page of [...pages, ...ids.flatMap((id) => [`jobs/job/?id=${id}`, `stages/stage/?id=${id}`])]) {
      const response = await fetch(`${url}/history/fuzz-${index}/${page}`);
      expect(response.status, `${index} ${page} ${load(await response.text())('.empty').text()}`).toBeOneOf([200, 404]);
    }
  }
});

test('it needs the token by default, and names a folder that is missing', async () => {
  const server = await startHistory(RECORDED_LOGS, []);
  const { url, home } = server;
  const token = readFileSync(join(home, 'token'), 'utf8').trim();
  expect((await fetch(`${url}/api/v1/applications`)).status).toBe(401);
  expect((await fetch(`${url}/api/v1/applications`, { headers: { authorization: `Bearer ${token}` } })).status).toBe(
    200,
  );
  expect((await server.printed(/Sign in: (\S+)/))[1]).not.toContain(token);
  expect(await firesteel(['history', '--dir', join(home, 'absent')])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('absent: ENOENT'),
  });
});
