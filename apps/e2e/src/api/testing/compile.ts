import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { node, ROOT, userProject } from '../../../testing/processes.ts';
import { fromSparkProgram, guideProgram } from './doc-programs.ts';

/** What TypeScript says about the type cases and the docs' examples, in a strict project of a user's. */
export async function compileExamples(options: object, moreFiles: Record<string, string> = {}): Promise<string> {
  const compilerOptions = {
    noEmit: true,
    strict: true,
    module: 'nodenext',
    target: 'esnext',
    lib: ['esnext'],
    types: ['node'],
    typeRoots: [join(ROOT, 'node_modules/@types')],
    ...options,
  };
  const cwd = userProject({
    'tsconfig.json': JSON.stringify({ compilerOptions, include: ['*.ts'] }),
    'types.ts': readFileSync(join(import.meta.dirname, '../fixtures/types.ts')),
    'guide.ts': guideProgram(),
    'from-spark.ts': fromSparkProgram(),
    ...moreFiles,
  });
  const { stdout, stderr } = await node([join(ROOT, 'node_modules/typescript/bin/tsc')], { cwd });
  return stdout + stderr;
}
