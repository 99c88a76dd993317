import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'cheerio';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Stranger } from './stranger.ts';

const FIXTURES = join(import.meta.dirname, 'fixtures');
const SUMS = '[{"kind":"even","sum":6},{"kind":"odd","sum":9}]\n';
const INSTALL_MS = 600_000;

const user = new Stranger();
let repository: string;
const tarball = (name: string) =>
  join(
    repository,
    readdirSync(repository).find((file) => file.match(`^${name}-\\d.*tgz$`))!,
  );

beforeAll(async () => {
  repository = await user.repository();
  await user.run(repository, 'npm install; npm pack; npm pack --workspace @firesteel/client');
}, INSTALL_MS);
afterAll(() => user.remove());

/** A new project with one package installed. */
async function install(name: string, source: string) {
  const project = user.folder(name, FIXTURES, readdirSync(FIXTURES));
  await user.run(project, `npm init --yes; npm pkg set type=module; npm install ${source}`);
  return project;
}

async function startGateway(project: string) {
  const gateway = user.start(project, 'node_modules/.bin/firesteel', 'gateway', '--port', '0', '--rpc-port', '0');
  onTestFinished(async () => {
    gateway.child.kill();
    await gateway.ended;
  });
  const [, master, url] = await gateway.printed(/Submit to +(\S+)\n[^]*API docs +(\S+)\/docs\n/);
  return { master, url };
}

/** Loads a page and its scripts and styles, of which it must have some. */
async function expectAssets(url: string) {
  const headers = { authorization: `Bearer ${readFileSync(join(user.home, '.firesteel/token'), 'utf8').trim()}` };
  const page = await fetch(url, { headers });
  const $ = load(await page.text());
  const assets = $('script[src], link[rel=stylesheet]').toArray();
  expect(assets.length, url).toBeGreaterThan(0);
  for (const { attribs } of assets) {
    const asset = await fetch(new URL(attribs.src ?? attribs.href, page.url), { headers });
    expect([asset.status, asset.headers.get('content-type')], asset.url).toEqual([
      200,
      expect.stringMatching(/css|javascript/),
    ]);
    expect(await asset.text()).not.toBe('');
  }
}

/** Checks the package's own declarations too, with nothing but Node's types beside them. */
function checkTypes(project: string, file: string) {
  const tools = join(repository, 'node_modules');
  return user.run(
    project,
    `${tools}/.bin/tsc --noEmit --strict --module nodenext --target esnext --lib esnext --typeRoots ${tools}/@types --types node ${file}`,
  );
}

test.for(['firesteel', 'firesteel-client'])('publint accepts %s', async (name) => {
  expect(await user.run(repository, `node_modules/.bin/publint run --strict ${tarball(name)}`)).toContain('All good');
});

describe.for([
  { from: 'tarball', source: () => tarball('firesteel') },
  { from: 'git', source: () => `git+file://${repository}` },
])('installed from $from', ({ from, source }) => {
  let project: string;
  beforeAll(async () => void (project = await install(from, source())), INSTALL_MS);

  test('a job runs locally', async () => {
    expect(await user.run(project, 'id -u')).not.toBe('0\n');
    expect(await user.run(project, 'node job.ts')).toBe(`${SUMS}2 rows\n`);
    expect(await user.run(project, "npx --no firesteel submit --master 'local[1]' job.ts")).toBe(`${SUMS}2 rows\n`);
  });

  test('a job runs through a gateway, whose pages have their assets', async () => {
    const { master, url } = await startGateway(project);
    const submit = `npx --no firesteel submit --master ${master} --deploy-mode cluster --wait job.ts`;
    expect(await user.run(project, submit)).toContain(SUMS);
    await expectAssets(`${url}/ui/`);
    await expectAssets(`${url}/docs`);
  });

  test("an application's UI has its assets", async () => {
    const application = user.start(project, 'node', 'ui.ts');
    onTestFinished(async () => {
      application.child.stdin.end();
      await application.ended;
    });
    await expectAssets(new URL('/', (await application.printed(/UI (http\S+)\n/))[1]).href);
  });

  test('the types resolve', () => checkTypes(project, 'engine-types.ts'));
});

test(
  'installed globally, the command runs a job in a folder with no package.json',
  { timeout: INSTALL_MS },
  async () => {
    const folder = user.folder('bare', FIXTURES, ['job.ts']);
    await user.run(folder, `npm install --global --prefix ~/.local ${tarball('firesteel')}`);
    expect(await user.run(folder, "~/.local/bin/firesteel submit --master 'local[1]' job.ts")).toBe(`${SUMS}2 rows\n`);
  },
);

describe('the light client', () => {
  let project: string;
  beforeAll(async () => void (project = await install('light', tarball('firesteel-client'))), INSTALL_MS);

  test('submits a job, with no engine installed beside it', async () => {
    expect(existsSync(join(project, 'node_modules/firesteel'))).toBe(false);
    const { master } = await startGateway(repository);
    expect(await user.run(project, `node submit.ts ${master}`)).toMatch(
      new RegExp(`${RegExp.escape(SUMS)}[^]*FINISHED\n$`),
    );
  });

  test('the types resolve', () => checkTypes(project, 'client-types.ts'));
});
