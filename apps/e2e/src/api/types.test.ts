import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../testing/processes.ts';
import { compileExamples } from './testing/compile.ts';

test('types are inferred, and mistakes are type errors', async () => {
  const fromSources = { customConditions: ['@firesteel/source'], allowImportingTsExtensions: true, skipLibCheck: true };
  const ambient = globSync(join(ROOT, 'libs/*/src/**/*.d.ts')).map((file) => `/// <reference path="${file}" />`);
  expect(await compileExamples(fromSources, { 'ambient.ts': ambient.join('\n') })).toBe('');
});

test('every public method has TSDoc with an example', () => {
  const files = [
    'libs/rdd/src/{api/*,accumulator,broadcast,partitioner,range-partitioner,task-context}.ts',
    'libs/driver/src/spark-context.ts',
    'libs/closures/src/per-process.ts',
  ];
  const members = globSync(files, { cwd: ROOT }).flatMap((file) =>
    [...readFileSync(join(ROOT, file), 'utf8').matchAll(/^export class (\w+)[^]*?^\}/gm)].flatMap(([body, type]) => {
      const declared = body.matchAll(
        /^(  \/\*\*(?:(?!\*\/)[^])*\*\/\n)?  (?:(?:static|override|async|get) )*(\w+)[(<]/gm,
      );
      // Overloads share the comment of the first.
      const byName = Map.groupBy(declared, ([, , name]) => name);
      return [...byName].map(([name, [[, comment = '']]]) => ({ name: `${type}.${name}`, comment }));
    }),
  );
  expect(members.length).toBeGreaterThan(180);
  const lacking = members.filter(
    ({ name, comment }) => !/@example|@internal/.test(comment) && !name.endsWith('.constructor'),
  );
  expect(lacking.map(({ name }) => name)).toEqual([]);
});
