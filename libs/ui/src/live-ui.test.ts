import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Conf, type Settings } from '@firesteel/config';
// oxlint-disable-next-line no-restricted-imports -- a test helper, which the index must not export
import { ScriptedApplication } from '@firesteel/status-store/testing';
import { load } from 'cheerio';
import { expect, onTestFinished, test } from 'vitest';
import { createClusterUi, startLiveUi, type ClusterView, type Controls, type UiFetch } from './index.ts';

const MARKUP = '<img src=x>"\'';
const PAGES = [
  'jobs/',
  'jobs/job/?id=0',
  'stages/',
  'stages/stage/?id=0',
  'storage/',
  'storage/rdd/?id=0',
  'environment/',
  'executors/',
  'executors/log/?executorId=0',
  'executors/threadDump/?executorId=0',
  'stages/stage/flameGraph/?taskId=1',
];

/** An application in which every text is markup, with one failed task and one that runs. */
async function setUp(settings: Settings = {}, env = {}) {
  const app = new ScriptedApplication(settings, MARKUP);
  const { store } = app;
  const storageLevel = { useMemory: true, useDisk: false, deserialized: false, replication: 1 };
  const stage = app.stage(2, MARKUP, [
    { id: 0, name: MARKUP, callSite: MARKUP, parentIds: [], numPartitions: 2, storageLevel },
  ]);
  store.apply({
    type: 'environmentUpdate',
    runtime: {},
    sparkProperties: { [MARKUP]: MARKUP, 'my.password': 'hunter2' },
    systemProperties: {},
  });
  store.apply({
    type: 'executorAdded',
    time: 0,
    executorId: '1',
    host: MARKUP,
    totalCores: 2,
    logUrls: { stdout: 'javascript:alert(1)' },
  });
  app.startJob([stage], { 'spark.job.description': MARKUP });
  app.submit(stage);
  app.launch(stage, 0)({ kind: 'ExceptionFailure', className: 'Error', description: `${MARKUP}\n${MARKUP}` });
  app.launch(stage, 1);
  store.apply({
    type: 'blockUpdated',
    blockManager: { executorId: '0', host: 'a', port: 1 },
    blockId: 'rdd_0_0',
    storageLevel,
    memorySize: 9,
    diskSize: 0,
  });

  const kills: string[] = [];
  const callFrame = { functionName: MARKUP, url: '/app/job.ts', lineNumber: 1, columnNumber: 1, scriptId: '1' };
  const controls: Controls = {
    killJob: (id) => kills.push(`job ${id}`),
    killStage: (id) => kills.push(`stage ${id}`),
    threadDump: async () => [{ pid: 1, taskId: 1, frames: [{ ...callFrame, line: 2, column: 2 }] }],
    profileTask: async (id) => {
      if (id !== 1) throw new Error(`Task ${id} is not running`);
      return { startTime: 0, endTime: 1000, samples: [1], nodes: [{ id: 1, callFrame }] };
    },
    executorLog: async () => MARKUP,
  };
  const ui = await startLiveUi({
    conf: new Conf({ 'spark.ui.port': 0 }, settings),
    store,
    controls,
    token: 'right',
    env,
  });
  onTestFinished(() => ui.close());
  const get = (path: string, init: RequestInit = {}) =>
    fetch(`${ui.url}/${path}`, { ...init, headers: { authorization: 'Bearer right', ...(init.headers as object) } });
  const open = async (path: string) => load(await (await get(path)).text());
  return { app, ui, kills, get, open };
}

test('every page keeps text as text, hides secrets and has a JSON twin', async () => {
  const { get } = await setUp();
  for (const path of PAGES) {
    const [page, twin] = await Promise.all([get(path), get(path.replace(/\/(\?|$)/, '/json$1'))]);
    expect([path, page.status, twin.status]).toEqual([path, 200, 200]);
    const text = await page.text();
    expect(load(text)('main').text(), path).toContain(MARKUP);
    expect(text).not.toMatch(/<img|javascript:|hunter2/);
    expect(JSON.stringify(await twin.json())).not.toContain('hunter2');
  }
});

test('nothing is served without the token, and the link signs a browser in', async () => {
  const { ui, get } = await setUp();
  for (const path of ['jobs/', 'jobs/json', 'api/v1/applications']) {
    expect((await get(path, { headers: { authorization: 'Bearer wrong' } })).status).toBe(401);
  }
  const cookie = (await fetch(ui.signInUrl, { redirect: 'manual' })).headers.get('set-cookie')!.split(';')[0];
  expect(await fetch(ui.url, { headers: { cookie } })).toMatchObject({ status: 200, url: `${ui.url}/jobs/` });
});

test('a kill needs a POST from the same origin', async () => {
  const { get, kills } = await setUp();
  expect((await get('jobs/job/kill/?id=0')).status).toBe(405);
  expect((await get('jobs/job/kill/?id=0', { method: 'POST', headers: { origin: 'http://other.test' } })).status).toBe(
    403,
  );
  expect((await get('jobs/job/kill/?id=9', { method: 'POST' })).status).toBe(404);
  for (const path of ['jobs/job', 'stages/stage'])
    expect((await get(`${path}/kill/?id=0`, { method: 'POST' })).status).toBe(200);
  expect(kills).toEqual(['job 0', 'stage 0']);
});

test('kills and thread dumps can be turned off', async () => {
  const { get, open, kills } = await setUp({ 'spark.ui.killEnabled': false, 'spark.ui.threadDumpsEnabled': false });
  expect((await get('jobs/job/kill/?id=0', { method: 'POST' })).status).toBe(403);
  for (const path of [...PAGES.slice(-2), 'api/v1/applications/app/executors/0/threads'])
    expect((await get(path)).status).toBe(403);
  expect([kills, (await open('jobs/'))('form').length]).toEqual([[], 0]);
  expect((await open('executors/')).text()).not.toContain('Thread dump');
});

test.for([
  ['jobs/job/', 400, 'The parameter "id" is missing'],
  ['jobs/job/?id=x', 400, 'expected a whole number'],
  ['stages/stage/?id=0&attempt=4', 404, 'unknown attempt'],
  ['stages/stage/flameGraph/?taskId=0', 500, 'Task 0 is not running'],
  ['stages/stage/flameGraph/?taskId=1&milliseconds=999999', 400, 'at most 30000'],
  ['api/v1/applications/app/jobs?status=odd', 400, 'expected RUNNING or'],
  ['api/v1/applications/app/stages/0?withSummaries=true&quantiles=2', 400, 'from 0 to 1'],
  ['nothing', 404, 'no such page'],
] as const)('%s answers %i', async ([path, status, message]) => {
  const response = await (await setUp()).get(path);
  expect([response.status, load(await response.text()).text()]).toEqual([status, expect.stringContaining(message)]);
});

test('it takes the next free port, its public name and a base path', async () => {
  const taken = Number(new URL((await setUp()).ui.url).port);
  const { ui, get, open } = await setUp(
    { 'spark.ui.port': taken, 'spark.ui.proxyBase': '/spark/' },
    { SPARK_PUBLIC_DNS: 'localhost' },
  );
  expect(ui.url).toMatch(/^http:\/\/localhost:\d+\/spark$/);
  expect(Number(new URL(ui.url).port)).not.toBe(taken);
  expect((await get('../spark')).url).toBe(`${ui.url}/jobs/`);
  const $ = await open('stages/stage/?id=0');
  for (const link of $('a[href], link[rel=stylesheet]')) {
    expect(new URL(link.attribs.href, `${ui.url}/stages/stage/`).pathname).toMatch(/^\/spark\//);
  }
});

test('the task table sorts and pages on the server, and the page stays small', async () => {
  const { app, open } = await setUp();
  app.run(Array.from({ length: 20_000 }, (_, index) => ({ executorRunTime: index === 77 ? 5000 : 1 })));
  const column = async (query: string) => {
    const $ = await open(`stages/stage/?id=1&${query}`);
    expect($('*').length).toBeLessThan(3000);
    return $('#tasks td:nth-child(2)')
      .toArray()
      .map((cell) => Number($(cell).text()));
  };
  expect((await column('tasks.sort=Duration&tasks.desc=true'))[0]).toBe(77);
  expect(await column('tasks.page=3')).toEqual(Array.from({ length: 100 }, (_, index) => 200 + index));
  expect((await column('tasks.page=1e9')).at(-1)).toBe(19_999);
});

test('tabs, pages, handlers and folders can be attached and detached', async () => {
  const { ui, get, open } = await setUp();
  const folder = mkdtempSync(join(tmpdir(), 'firesteel-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, 'public'));
  for (const name of ['outside', 'public/a b.css', 'public/.env']) writeFileSync(join(folder, name), name);
  ui.attachTab({
    path: 'mine',
    title: 'Mine',
    pages: [{ path: '', render: ({ html }) => html`<b>${MARKUP}</b>`, json: () => [1] }],
  });
  ui.attachPage({ path: 'mine/plain', render: () => MARKUP });
  ui.attachHandler('/echo', async (request, path) => new Response(path + (await request.text())));
  ui.attachStaticFolder('files', join(folder, 'public'));
  ui.detachTab('storage');

  const $ = await open('mine/');
  expect(
    $('header nav a')
      .toArray()
      .map((tab) => $(tab).text().trim()),
  ).toEqual(['Jobs', 'Stages', 'Environment', 'Executors', 'Mine']);
  expect([$('main b').text(), (await open('mine/plain'))('main').text().trim()]).toEqual([MARKUP, MARKUP]);
  expect(await (await get('mine/json')).json()).toEqual([1]);
  expect(await (await get('echo/a', { method: 'POST', body: '!' })).text()).toBe('/a!');
  expect((await get('files/a%20b.css')).headers.get('content-type')).toContain('text/css');
  for (const path of ['storage/', 'files/.env', 'files/..%2Foutside']) expect((await get(path)).status).toBe(404);

  ui.detachTab('mine');
  ui.detachPage('mine/plain');
  ui.detachHandler('echo');
  for (const path of ['mine/', 'mine/plain', 'echo/a']) expect((await get(path)).status).toBe(404);
});

async function throughProxy(path: string, fetchUi: UiFetch) {
  const view = {
    submission: async (id) => (id === 'mine' ? { id } : undefined),
    liveUi: async () => fetchUi,
  } as ClusterView;
  const request = new Request(`http://127.0.0.1:6066/ui${path}`, {
    headers: { cookie: 'session', authorization: 'Bearer admin' },
  });
  return (await createClusterUi())(request, path, view);
}

test("the cluster page's proxy passes no credential in either direction, and confines the page", async () => {
  const echo: UiFetch = async (request) =>
    Response.json(request, { headers: { 'set-cookie': 'a=b', 'content-security-policy': 'default-src *' } });
  const response = await throughProxy('/app/mine/jobs/', echo);
  expect(await response.text()).not.toMatch(/session|admin/);
  expect(response.headers.has('set-cookie')).toBe(false);
  expect(response.headers.get('content-security-policy')).toContain(
    'script-src 127.0.0.1:6066/ui/app/mine/static/ui.js;',
  );
  expect((await throughProxy('/app/other/jobs/', echo)).status).toBe(404);
  // Browsers decode a path before they match it with a policy.
  for (const path of ['static/ui.js', 'static/%75i.js', 'st%61tic/ui.js']) {
    expect(await (await throughProxy(`/app/mine/${path}`, echo)).text()).not.toContain('"method"');
  }
});

test.for([
  ['../stages/', 303],
  ['../../../submission/kill?id=a', 502],
  ['//other.test/', 502],
] as const)('the proxy answers a redirect to %s with %i', async ([location, status]) => {
  const response = await throughProxy(
    '/app/mine/jobs/',
    async () => new Response(null, { status: 307, headers: { location } }),
  );
  expect(response.status).toBe(status);
});
