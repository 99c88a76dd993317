// Times a job that counts the records of 50,000 small files beside a plain loop that reads them.
// Usage: node apps/bench/src/formats/small-files.ts [text|csv|json]
import { mkdtempDisposableSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SparkContext } from 'firesteel';
import Papa from 'papaparse';

const FILES = 50_000;
const ROUNDS = 5;

const note = (id: number): string => 'some text '.repeat(id % 40);
const lines = (text: string): string[] => text.split('\n').slice(0, -1);

/** Each file has two records. */
const FORMATS = {
  text: { method: 'textFile', content: (id: number) => `file ${id}\n${note(id)}\n`, parse: lines },
  csv: {
    method: 'csvFile',
    content: (id: number) => `id,kind,note\n${id},first,\n${id},second,${note(id)}\n`,
    parse: (text: string) => Papa.parse(text, { header: true, delimiter: ',', skipEmptyLines: true }).data,
  },
  json: {
    method: 'jsonFile',
    content: (id: number) => `{"id":${id}}\n{"id":${id},"note":"${note(id)}"}\n`,
    parse: (text: string) => lines(text).map((line) => JSON.parse(line)),
  },
} as const;
const { method, content, parse } = FORMATS[(process.argv[2] ?? 'text') as keyof typeof FORMATS];

using folder = mkdtempDisposableSync(join(tmpdir(), 'firesteel-small-files-'));
const { path } = folder;
for (let id = 0; id < FILES; id++) writeFileSync(`${path}/${id}`, content(id));

async function seconds(count: () => number | Promise<number>): Promise<number> {
  const start = performance.now();
  if ((await count()) !== 2 * FILES) throw new Error('The count is wrong');
  return (performance.now() - start) / 1000;
}

function plainCount(): number {
  let count = 0;
  for (const name of readdirSync(path)) count += parse(readFileSync(`${path}/${name}`, 'utf8')).length;
  return count;
}

await using sc = await SparkContext.create({ master: 'local[2]' });
for (let round = 1; round <= ROUNDS; round++) {
  const plain = await seconds(plainCount);
  const job = await seconds(() => sc[method](path).count());
  console.log(
    `round ${round}: ${job.toFixed(2)} s, plain loop ${plain.toFixed(2)} s, time ${(job / plain).toFixed(2)}x`,
  );
}
