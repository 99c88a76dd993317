import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  createReadStream,
  existsSync,
  globSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { create, WriteEntry } from 'tar';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../../../apps/e2e/testing/processes.ts';
import { createBundle, placeFiles, THIS_RUNTIME, unpackBundle, zipApi } from './index.ts';

const { createZipArchive, ZipEntry } = zipApi();
const json = JSON.stringify;
const file = (path, content = '') => new WriteEntry({ path, mode: 0o644 }, content);
const link = (path, linkpath, type = 'SymbolicLink') => new WriteEntry({ path, linkpath, type });
const tar = (...entries) => buffer(create({ gzip: true }, entries));
const zip = async (name, content) => buffer(createZipArchive([await ZipEntry.create(name, Buffer.from(content))]));

function project(files, links = {}) {
  const folder = temporaryFolder(files);
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    symlinkSync(target, join(folder, path));
  }
  return folder;
}

async function unpack(bytes, maxBytes?) {
  const folder = temporaryFolder({ bundle: bytes });
  return { ...(await unpackBundle(join(folder, 'bundle'), join(folder, 'out'), maxBytes)), out: join(folder, 'out') };
}

/** Packs a project, removes it, and unpacks the bundle elsewhere. */
async function travel(folder, job, options = {}) {
  const { bytes } = await createBundle({ jobFile: join(folder, job), ...options });
  rmSync(folder, { recursive: true });
  const bundle = await unpack(bytes);
  const app = join(bundle.out, 'app');
  const names = globSync(['**', '**/.*'], { cwd: app, withFileTypes: true }).filter((entry) => entry.isFile());
  return {
    ...bundle,
    names: names.map(({ parentPath, name }) => relative(app, join(parentPath, name))).toSorted(),
    run: () => execFileSync(process.execPath, [bundle.jobFile], { encoding: 'utf8' }).trim(),
  };
}

test('a bundle holds what the job reaches, and nothing else', async () => {
  const reached = {
    'package.json': json({ type: 'module', imports: { '#util/*': './lib/*.ts' } }),
    'jobs/job.ts': `import { a } from '../lib/a.ts';
      import type { T } from 'types-only';
      export { b } from '#util/b';
      // import './secret.json';
      const text: string = "import './secret.json'";
      const half = [2].at(0)! / 2;
      const plugin = await import(\`./plugins/\${'p'}.js\`);
      const { readFileSync } = await import('node:fs');
      if (!text) join(import.meta.dirname, 'sql', 'query.sql');
      new URL('../.env', import.meta.url);
      if (!text) await import('firesteel');
      console.log(a, half, plugin.default, readFileSync(new URL('./words.txt', import.meta.url), 'utf8'));`,
    'jobs/plugins/p.js': 'export default "p"',
    'jobs/words.txt': 'words',
    'jobs/sql/query.sql': '',
    'lib/a.ts': `export { default as a } from './old.cjs';`,
    'lib/b.ts': 'export const b = 1;',
    'lib/old.cjs': `module.exports = require('./folder') + require('@scope/top');`,
    'lib/folder/index.json': '"json"',
    'node_modules/@scope/top/package.json': json({
      dependencies: { nested: '2', hoisted: '1' },
      optionalDependencies: { absent: '1' },
    }),
    'node_modules/@scope/top/index.js': `module.exports = require('nested') + require('hoisted');`,
    'node_modules/@scope/top/data.bin': '',
    'node_modules/@scope/top/node_modules/nested/index.js': 'module.exports = 2;',
    'node_modules/hoisted/index.js': 'module.exports = 10;',
  };
  const others = [
    '.env',
    '.git/config',
    'jobs/secret.json',
    'jobs/plugins/data.csv',
    'node_modules/hoisted/.env.local',
  ];
  const packages = ['nested', 'types-only', 'firesteel'].map((name) => `node_modules/${name}/index.js`);
  const bundle = await travel(
    project({ ...reached, ...Object.fromEntries([...others, ...packages].map((name) => [name, ''])) }),
    'jobs/job.ts',
  );
  expect(bundle.names).toEqual(Object.keys(reached).toSorted());
  expect(bundle.run()).toBe('json12 1 p words');
});

test("pnpm's layout and a workspace's links are kept, without the workspace's data", async () => {
  const store = 'node_modules/.pnpm';
  const folder = project(
    {
      'apps/x/job.mjs': `import top from 'top'; import { shared } from 'shared/sub'; console.log(top, shared);`,
      [`${store}/top@1/node_modules/top/package.json`]: json({ dependencies: { inner: '1' } }),
      [`${store}/top@1/node_modules/top/index.js`]: `module.exports = require('inner');`,
      [`${store}/inner@1/node_modules/inner/index.js`]: 'module.exports = "inner";',
      'libs/shared/package.json': json({
        type: 'module',
        exports: { './*': { types: './no.d.ts', import: './src/*.ts' } },
      }),
      'libs/shared/src/sub.ts': 'export const shared: string = "shared";',
      'libs/shared/dump.sql': '',
    },
    {
      'apps/x/node_modules/top': `../../../${store}/top@1/node_modules/top`,
      'apps/x/node_modules/shared': '../../../libs/shared',
      [`${store}/top@1/node_modules/inner`]: '../../inner@1/node_modules/inner',
      [`${store}/top@1/node_modules/top/leak`]: '../../../../../libs/shared/dump.sql',
    },
  );
  const bundle = await travel(folder, 'apps/x/job.mjs');
  expect(bundle.run()).toBe('inner shared');
  expect(bundle.names.join()).not.toMatch(/dump|leak/);
});

test.for([
  { modulesFirst: false, want: 'own extra' },
  { modulesFirst: true, want: 'given extra' },
])(
  'extra modules are found, and with modulesFirst $modulesFirst the job prints "$want"',
  async ({ modulesFirst, want }) => {
    const folder = project({
      'p/job.cjs': `console.log(require('both'), require('@s/extra'));`,
      'p/node_modules/both/index.js': 'module.exports = "own";',
      'one/package.json': json({ name: 'both' }),
      'one/index.js': 'module.exports = "given";',
      'many/@s/extra/index.js': 'module.exports = "extra";',
    });
    const moduleFolders = [join(folder, 'one'), join(folder, 'many')];
    expect((await travel(folder, 'p/job.cjs', { moduleFolders, modulesFirst })).run()).toBe(want);
  },
);

test('files and archives arrive under their names, and two of one name are refused', async () => {
  const folder = project({
    'job.js': '',
    'a/run.sh': 'a',
    'b/run.sh': 'b',
    'x.tgz': await tar(file('in/t.txt', 'tar')),
    'y.zip': await zip('z.txt', 'zip'),
  });
  chmodSync(join(folder, 'a/run.sh'), 0o700);
  const paths = (...names) => names.map((name) => join(folder, name));
  const sideFiles = { files: paths('a/run.sh', 'b/run.sh#other'), archives: paths('x.tgz#x', 'y.zip') };
  await expect(createBundle({ jobFile: join(folder, 'job.js'), files: paths('a/run.sh', 'b/run.sh') })).rejects.toThrow(
    /both be named run.sh/,
  );

  const [local, remote] = [temporaryFolder(), temporaryFolder()];
  await placeFiles(sideFiles, local);
  (await travel(folder, 'job.js', sideFiles)).copyFilesTo(remote);
  for (const to of [local, remote]) {
    expect(
      ['run.sh', 'other', 'x/in/t.txt', 'y.zip/z.txt'].map((name) => readFileSync(join(to, name), 'utf8')),
    ).toEqual(['a', 'b', 'tar', 'zip']);
    expect(statSync(join(to, 'run.sh')).mode & 0o100).toBe(0o100);
  }
});

test('the digest depends on content, not on place or time', async () => {
  const jobs = ['1', '1', '2'].map((content) => join(project({ 'job.js': content }), 'job.js'));
  utimesSync(jobs[1], 1, 1);
  const [first, same, other] = await Promise.all(jobs.map(async (jobFile) => (await createBundle({ jobFile })).digest));
  expect([same === first, other === first]).toEqual([true, false]);
});

test('a bundle over the limit is refused with its size and its largest files', async () => {
  const folder = project({
    'job.js': `require('big')`,
    'node_modules/big/index.js': '',
    'node_modules/big/model.bin': Buffer.alloc(3 * 2 ** 20),
  });
  await expect(createBundle({ jobFile: join(folder, 'job.js'), maxBytes: 2 ** 20 })).rejects.toThrow(
    /add up to 3.0 MiB, and spark.bundle.maxSize is 1.0 MiB. The largest are:\n +3.0 MiB .*model.bin\n/,
  );
  await expect(createBundle({ jobFile: join(folder, 'absent.ts') })).rejects.toThrow(/absent.ts does not exist/);
});

test('a package whose addons are all for other platforms is refused by name', async () => {
  const windows = Buffer.alloc(128);
  windows.write('MZ');
  windows.writeUInt32LE(64, 60);
  windows.writeUInt16LE(0x8664, 68);
  const files = {
    'job.js': `require('fast')`,
    'node_modules/fast/package.json': json({ name: 'fast' }),
    'node_modules/fast/win.node': windows,
  };
  await expect(travel(project(files), 'job.js')).rejects.toThrow(
    /^fast is a native addon for win32-x64, but this machine is/,
  );

  const here = Buffer.concat(await Array.fromAsync(createReadStream(process.execPath, { end: 1023 })));
  expect((await travel(project({ ...files, 'node_modules/fast/here.node': here }), 'job.js')).names).toContain(
    'node_modules/fast/here.node',
  );
});

test.for([
  { change: { firesteel: '0.0.1' }, want: /is for Firesteel 0.0.1, but this machine runs Firesteel/ },
  { change: { nodeMajor: 20 }, want: /is for Node 20, but this machine runs Node/ },
  { change: { format: 2 }, want: /has format 2/ },
  { change: { jobFile: '../../job.js' }, want: /leads outside/ },
])('a bundle with $change is refused', async ({ change, want }) => {
  const manifest = { format: 1, ...THIS_RUNTIME, jobFile: 'app/job.js', nativeAddons: {}, ...change };
  await expect(unpack(await tar(file('firesteel-bundle.json', json(manifest))))).rejects.toThrow(want);
});

test('a tarball from npm pack runs its main', async () => {
  const { jobFile, out } = await unpack(await tar(file('package/package.json', json({ main: 'run.js' }))));
  expect(jobFile).toBe(join(out, 'package/run.js'));
  await expect(unpack(await tar(file('a.js')))).rejects.toThrow(/neither a bundle nor a package/);
});

test.for([
  { rule: 'a path with ..', archive: () => tar(file('../../outside/made')), want: /leads outside/ },
  { rule: 'an absolute path', archive: (outside) => zip(join(outside, 'made'), ''), want: /leads outside/ },
  { rule: 'a zip path with ..', archive: () => zip('../../outside/made', ''), want: /leads outside/ },
  { rule: 'a link to the outside', archive: (outside) => tar(link('l', outside)), want: /the link l leads outside/ },
  {
    rule: 'a file written through a link',
    archive: (outside) => tar(link('l', outside), file('l/made')),
    want: /EEXIST/,
  },
  {
    rule: 'a link made through a link',
    archive: (outside) => tar(link('l', outside), link('l/made', '.')),
    want: /EEXIST/,
  },
  { rule: 'a chain of links', archive: () => tar(link('a', '.'), link('b', 'a/..')), want: /the link b leads outside/ },
  {
    rule: 'a hard link to the outside',
    archive: () => tar(link('h', '../../outside/kept', 'Link')),
    want: /leads outside/,
  },
  {
    rule: 'more bytes than the limit',
    archive: () => tar(file('zeros', Buffer.alloc(2 ** 21))),
    want: /larger than spark.bundle.maxSize/,
  },
  {
    rule: 'a cut end',
    archive: async () => (await tar(file('a', 'text'))).subarray(0, 40),
    want: /^Cannot unpack archive/,
  },
])('an archive with $rule is refused', async ({ archive, want }) => {
  const folder = temporaryFolder({ 'outside/kept': '', 'work/.keep': '' });
  writeFileSync(join(folder, 'archive'), await archive(join(folder, 'outside')));
  await expect(
    placeFiles({ archives: [join(folder, 'archive')], maxBytes: 2 ** 20 }, join(folder, 'work')),
  ).rejects.toThrow(want);
  expect(existsSync(join(folder, 'outside/made'))).toBe(false);
});
