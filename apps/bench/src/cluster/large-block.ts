/**
 * Moves one shuffle block between two executors, and reports the time and their memory. Needs Linux.
 *
 *     node apps/bench/src/cluster/large-block.ts [MiB]
 */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { SparkContext } from 'firesteel';

const ROW_BYTES = 4096;
const rows = (Number(process.argv[2] ?? 2304) * 2 ** 20) / ROW_BYTES;

await using sc = await SparkContext.create({ master: 'local-cluster[2,1,512]', conf: { 'spark.ui.enabled': false } });
const peaks = (): Promise<number[]> =>
  sc
    .range(0, 2, 1, 2)
    .map(() =>
      Math.round(Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${process.ppid}/status`, 'utf8'))![1]) / 1024),
    )
    .collect();
const before = await peaks();

const reducers: { shuffleRemoteBytesRead: number; shuffleFetchWaitTime: number }[] = [];
sc.addListener({ onTaskEnd: ({ metrics }) => metrics?.shuffleRemoteBytesRead && reducers.push(metrics) });
// All rows go to one reducer. Two tasks read it at once, so one of them is on the other executor.
const block = sc
  .range(0, rows, 1, 1)
  .map((n): [number, string] => [0, String(n).padEnd(ROW_BYTES)])
  .repartition(1);
assert.equal(await block.union(block).count(), 2 * rows);

const after = await peaks();
const [{ shuffleRemoteBytesRead, shuffleFetchWaitTime }] = reducers;
console.log(`${Math.round(shuffleRemoteBytesRead / 2 ** 20)} MiB fetched in ${shuffleFetchWaitTime} ms`);
console.log(
  `Peak RSS of the executors' own processes: ${before.join(' and ')} MiB before, ${after.join(' and ')} MiB after`,
);
