import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { docExamples } from '../../../testing/docs.ts';
import { ROOT } from '../../../testing/processes.ts';

export function guideProgram(): string {
  return docExamples('docs/programming-guide.md')
    .map(({ code }) => code)
    .join('\n');
}

/** The code in the table's second column. An RDD that reads no file is also computed. */
export function fromSparkProgram(): string {
  const cells = readFileSync(join(ROOT, 'docs/from-spark.md'), 'utf8').matchAll(/^\|[^|]+\| `([^`]+)` +\|/gm);
  const statements = cells.map(([, code]) => (/^(numbers|pairs)\./.test(code) ? `await ${code}.count();` : `${code};`));
  return `
    import { JobError, perProcess, SparkContext, StorageLevel } from 'firesteel';
    await using sc = await SparkContext.create({ master: 'local[1]' });
    const numbers = sc.parallelize([1, 2, 3]);
    const pairs = numbers.map((n) => [String(n), n]);
    ${[...statements].join('\n')}`;
}
