import { cpSync, mkdirSync, readdirSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { firesteel, node, ROOT, userProject, type Outcome } from '../../testing/processes.ts';

const CASES = join(import.meta.dirname, 'fixtures/cases');
const ALL = readdirSync(CASES).filter((name) => name.endsWith('.ts'));
/** The cases that depend on how a tool rewrites imports, classes and positions. */
const REWRITTEN = ALL.filter((name) => /^(import-|this-|class-(private|inh)|stack-|refuse-socket)/.test(name));

/** Runs cases one after another in one process. */
const importing = (names: string[]) =>
  `for (const name of ${JSON.stringify(names)}) await import('./' + name);\nconsole.log('passed');`;

function caseProject(files: Record<string, string>, layout: 'npm' | 'pnpm' = 'npm') {
  const cwd = userProject(files);
  cpSync(CASES, cwd, { recursive: true });
  for (const name of readdirSync(join(cwd, 'packages'))) {
    const store = layout === 'pnpm' ? `.pnpm/${name}@1.0.0/node_modules` : '';
    mkdirSync(join(cwd, 'node_modules', store), { recursive: true });
    renameSync(join(cwd, 'packages', name), join(cwd, 'node_modules', store, name));
    if (store) symlinkSync(join(store, name), join(cwd, 'node_modules', name));
  }
  for (const tool of ['tsx', 'vitest']) symlinkSync(join(ROOT, 'node_modules', tool), join(cwd, 'node_modules', tool));
  // Each case starts its own context, and one slot starts fastest.
  return { cwd, env: { FIRESTEEL_CONF: '{ "spark.master": "local[1]" }' } };
}

function expectPass({ code, stdout, stderr }: Outcome, printed = /passed/) {
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toMatch(printed);
}

test.for([
  { launcher: 'node', cases: ALL, layout: 'npm', run: (file, project) => node([file], project) },
  {
    launcher: 'firesteel submit',
    cases: ALL,
    layout: 'pnpm',
    run: (file, project) => firesteel(['submit', '--master', 'local[2]', file], project),
  },
  {
    launcher: 'tsx',
    cases: REWRITTEN,
    layout: 'npm',
    run: (file, project) => node(['--import', 'tsx', file], project),
  },
] as const)(
  'the cases pass under $launcher, with packages from $layout',
  { timeout: 300_000 },
  async ({ cases, layout, run }) => {
    const project = caseProject({ 'all.ts': importing(cases) }, layout);
    const [modules, commonJs] = await Promise.all([run('all.ts', project), run('commonjs-entry.cjs', project)]);
    expectPass(modules);
    expectPass(commonJs, /^$/);
  },
);

test("the cases pass under vitest's default module runner", async () => {
  // Vite would rewrite a linked Firesteel, which it leaves alone once installed.
  const entry = JSON.stringify(fileURLToPath(import.meta.resolve('firesteel')));
  const project = caseProject({
    'vitest.config.js': `export default { test: { testTimeout: 100_000, alias: { firesteel: ${entry} }, server: { deps: { external: [new RegExp(RegExp.escape(${entry}))] } } } };`,
    'all.test.js': `import { test } from 'vitest';\n${REWRITTEN.map((name) => `test('${name}', () => import('./${name}'));`).join('\n')}`,
  });
  expectPass(await node(['node_modules/vitest/vitest.mjs', 'run'], project), new RegExp(`${REWRITTEN.length} passed`));
});

test('tsx may compile a job and its imports to CommonJS', async () => {
  const project = caseProject({
    'package.json': '{}',
    'job.ts': `
      import { SparkContext } from 'firesteel';
      import pad from 'fixture-cjs';
      import path from 'node:path';
      import { issue, issued } from './lib/tickets.ts';
      enum Mark { Done = '!' }
      SparkContext.create().then(async (sc) => {
        console.log(await sc.parallelize(['a/b'], 1).map((file) => (issue(), path.basename(file) + pad(issued) + Mark.Done)).first());
      });`,
  });
  expectPass(await node(['--import', 'tsx', 'job.ts'], project), /^b001!$/m);
});
