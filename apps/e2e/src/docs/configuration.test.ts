import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { keys } from '@firesteel/config';
import { referencePage } from '@firesteel/config/reference';
import { expect, test } from 'vitest';
import { docExamples } from '../../testing/docs.ts';
import { node, ROOT, userProject } from '../../testing/processes.ts';

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');

test('docs/configuration.md is what `npm run docs:config` writes', () => {
  expect(read('docs/configuration.md')).toBe(referencePage());
});

test('the product reads every key that the page lists', () => {
  const exclude = ['**/*.test.ts', '**/testing/**', 'libs/config/src/keys/**'];
  const source = globSync('{apps/cli,apps/gateway,libs/*}/src/**/*.ts', { cwd: ROOT, exclude }).map(read).join('\n');
  // A family of keys may be read through one template, whose placeholder stands for one part of the name.
  const readers = Array.from(
    source.matchAll(/\.get(?:Text)?\(\s*['`](spark\.[^'`]+)['`]/g),
    ([, name]) =>
      new RegExp(
        `^${name
          .split(/\$\{.*?\}/)
          .map(RegExp.escape)
          .join('\\w+')}$`,
      ),
  );
  expect(Object.keys(keys).filter((name) => !readers.some((reader) => reader.test(name)))).toEqual([]);
});

test("the page's example runs", async () => {
  const [{ code }] = docExamples('docs/configuration.md');
  const cwd = userProject({ 'job.ts': `import { SparkContext } from 'firesteel';\n${code}console.log(sc.uiWebUrl);` });
  expect(await node(['job.ts'], { cwd })).toMatchObject({ code: 0, stdout: 'null\n' });
});
