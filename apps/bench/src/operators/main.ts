/** Prints the wall time of each operation in nanoseconds a record, for each shape of record. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { SparkContext } from 'firesteel';
import { operations } from './operations.ts';
import { shapes } from './shapes.ts';

const { values: options } = parseArgs({
  options: {
    records: { type: 'string', default: '1000000' },
    partitions: { type: 'string', default: '8' },
    runs: { type: 'string', default: '2' },
    only: { type: 'string', default: Object.keys(operations).join() },
    shapes: { type: 'string', default: Object.keys(shapes).join() },
  },
});
const [count, partitions] = [options.records, options.partitions].map(Number);

await using sc = await SparkContext.create({
  conf: { 'spark.ui.enabled': 'false', 'spark.driver.maxResultSize': '0' },
});
using scratch = mkdtempDisposableSync(join(tmpdir(), 'firesteel-operators-'));

async function fastestNs(operation: string, shape: string): Promise<number> {
  const make = shapes[shape];
  const pairs = sc.range(0, count, 1, partitions).map((n) => make(n, count));
  const run = await operations[operation]({
    sc,
    pairs,
    partitions,
    cached: async () => (await pairs.cache().count(), pairs),
    held: () => pairs.collect(),
    folder: join(scratch.path, 'saved'),
  });
  let fastest = Infinity;
  for (let runs = Number(options.runs); runs > 0; runs--) {
    const started = performance.now();
    await run();
    fastest = Math.min(fastest, performance.now() - started);
  }
  await pairs.unpersist();
  return (fastest * 1e6) / count;
}

const printRow = (name: string, cells: string[]): void =>
  console.log(name.padEnd(20) + cells.map((cell) => cell.padStart(14)).join(''));

printRow('', options.shapes.split(','));
for (const operation of options.only.split(',')) {
  const cells = [];
  for (const shape of options.shapes.split(',')) {
    // A typed array cannot be part of a key.
    const isRefused = operation === 'distinct' && shape === 'typed-arrays';
    cells.push(isRefused ? '-' : (await fastestNs(operation, shape)).toFixed(0));
  }
  printRow(operation, cells);
}
