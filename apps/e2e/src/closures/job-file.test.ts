import { expect, test } from 'vitest';
import { firesteel, temporaryFolder } from '../../testing/processes.ts';

function submit(files: Record<string, string>, ...args: string[]) {
  return firesteel(['submit', '--master', 'local[1]', ...args], { cwd: temporaryFolder(files) });
}

test("all of TypeScript runs, outside an installation, with errors at the user's lines", async () => {
  const files = {
    'package.json': '{ "type": "commonjs" }',
    'shapes/index.ts': `export enum Unit { Mm, Cm }
      export interface Sized { side: number }
      export class Square {
        constructor(private side: number, readonly unit: Unit) {}
        area() {
          if (this.side < 0) throw new RangeError('negative');
          return this.side ** 2 + Unit[this.unit];
        }
      }`,
    'sizes.ts': 'namespace Usual { export const side = 3; } export const sizes = [{ side: Usual.side }];',
    'job.ts': `import { RDD, SparkContext } from 'firesteel';
      import { Sized, Square, Unit } from './shapes';
      import { sizes } from './sizes.js';
      const sc = await SparkContext.create();
      const areas = (all: Sized[]): RDD<string> => sc.parallelize(all).map(({ side }) => new Square(side, Unit.Cm).area());
      console.log(await areas(sizes).first(), import.meta.main, process.argv.slice(2).join());
      await areas([{ side: -1 }]).count();`,
  };
  const { code, stdout, stderr } = await submit(files, 'job.ts', 'a', '--b');
  expect(stdout).toBe('9Cm true a,--b\n');
  expect(stderr).toMatch(/shapes\/index\.ts:6:/);
  expect(code).toBe(1);
});

const EXPORTING = `export function main(args: string[]) { console.log('main', ...args); }
  if (import.meta.main) main(['as a script']);`;

test.for([
  { rule: '--class calls an export once', job: EXPORTING, args: ['--class', 'main'], code: 0, printed: /^main x\n$/ },
  {
    rule: 'a missing export exits with 101',
    job: EXPORTING,
    args: ['--class', 'other'],
    code: 101,
    printed: /no function other.*main/,
  },
  {
    rule: 'a script ignores --class',
    job: 'if (import.meta.main) console.log(await 1);',
    args: ['--class', 'main'],
    code: 0,
    printed: /^1\n$/,
  },
  {
    rule: 'CommonJS exports count',
    job: 'module.exports = { main: (args: string[]) => console.log(args[0]) };',
    args: ['--class', 'main'],
    code: 0,
    printed: /^x\n$/,
  },
  { rule: 'a syntax error names its line', job: '\nconst = 1;', args: [], code: 1, printed: /SyntaxError.*job\.ts:2/ },
  {
    rule: 'a missing import is named',
    job: "import './gone';",
    args: [],
    code: 1,
    printed: /Cannot find module '.*gone'/,
  },
])('$rule', async ({ job, args, code, printed }) => {
  const outcome = await submit({ 'job.ts': job }, ...args, 'job.ts', 'x');
  expect(outcome.stdout + outcome.stderr).toMatch(printed);
  expect(outcome.code).toBe(code);
});
