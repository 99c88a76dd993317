// Runs one context through many jobs of every kind, some of which fail, and checks that what it holds stays flat.
// Usage: node apps/bench/src/endurance/context.ts [JOBS] [MASTER]
import assert from 'node:assert/strict';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { perProcess, SparkContext, StorageLevel, TaskContext, type RDD } from 'firesteel';
import { liveHeapMiB } from './heap.ts';
import { expectFlat, report, usageOf, type Usage } from './usage.ts';

const [jobs = '10000', master = 'local[2]'] = process.argv.slice(2);
const SAMPLES = 10;
/** Task processes that crash start afresh, which would hide their leaks. So they crash only up to this sample. */
const SETTLED_SAMPLE = 3;

using folder = mkdtempDisposableSync(join(tmpdir(), 'firesteel-endurance-'));
process.env.TMPDIR = process.env.FIRESTEEL_HOME = folder.path;
// A tenth of the run fills the UI's memory of jobs. At full size that is the default.
const retained = Math.ceil(Number(jobs) / SAMPLES);
await using sc = await SparkContext.create({
  master,
  conf: { 'spark.ui.port': 0, 'spark.ui.retainedJobs': retained, 'spark.ui.retainedStages': retained },
});
let jobsEnded = 0;
sc.addListener({
  onJobEnd: () => {
    jobsEnded++;
  },
});

const numbers = (): RDD<number> => sc.range(0, 1000, 1, 2);
const pairs = (round: number): RDD<[number, string]> => numbers().map((n) => [n % 10, `${round} ${n}`]);
const formatter = perProcess(() => new Intl.NumberFormat('en'));

const WORK: ((round: number) => Promise<unknown>)[] = [
  async (round) => assert.equal(await pairs(round).groupByKey().count(), 10),
  async (round) =>
    assert.equal(
      await pairs(round)
        .join(sc.parallelize([[1, round]]))
        .count(),
      100,
    ),
  async (round) =>
    assert.equal(
      await numbers()
        .sortBy((n) => round - n)
        .first(),
      999,
    ),
  (round) => pairs(round).cache().count(),
  (round) => pairs(round).persist(StorageLevel.DISK_ONLY).count(),
  async (round) => {
    const table = sc.broadcast(new Float64Array(10_000).fill(round));
    const total = sc.longAccumulator(`total ${round}`);
    await numbers().foreach((n) => total.add(table.value[n]));
    assert.equal(total.value, 1000 * round);
  },
  async (round) => {
    class Reading {
      [field: string]: unknown;
      text = formatter.value.format(round);
    }
    const readings = numbers().map(() => Object.assign(new Reading(), { [`field${round}`]: 1 }));
    assert((await readings.repartition(2).first()) instanceof Reading);
  },
  async (round) => {
    const path = join(folder.path, 'saved');
    await pairs(round).saveAsJsonFile(path, { mode: 'overwrite', compression: 'gzip' });
    assert.equal((await sc.jsonFile(path).take(3)).length, 3);
  },
  (round) =>
    assert.rejects(
      pairs(round)
        .mapValues((text) => JSON.parse(text))
        .groupByKey()
        .count(),
      /SyntaxError/,
    ),
  (round) => {
    sc.setJobGroup(`group ${round}`, 'is cancelled');
    const slow = numbers().mapAsync(() => sleep(60_000, 0, { signal: TaskContext.get()!.signal }));
    return assert.rejects(slow.count({ signal: AbortSignal.timeout(round % 20) }), { name: 'TimeoutError' });
  },
];

function crash(): Promise<void> {
  return assert.rejects(
    numbers().foreach(() => process.kill(process.pid, 'SIGKILL')),
    /SIGKILL/,
  );
}

async function measure(): Promise<Usage> {
  const driverHeapMiB = await liveHeapMiB();
  const taskHeapMiB = await sc.range(0, 2, 1, 2).mapAsync(liveHeapMiB).max();
  return { driverHeapMiB, taskHeapMiB, ...usageOf(process.pid, folder.path) };
}

const samples: Usage[] = [];
for (let round = 0; samples.length < SAMPLES; round++) {
  await Promise.all([WORK[round % WORK.length](round), numbers().count()]);
  if (jobsEnded < (samples.length + 1) * retained) continue;
  if (samples.length < SETTLED_SAMPLE - 1) await crash();
  samples.push(await measure());
  report(`${jobsEnded} jobs`, samples.at(-1)!);
}
const mostGrowth = {
  driverHeapMiB: 4,
  taskHeapMiB: 4,

  processes: 0,
  descriptors: 2,
  files: 10,
  diskMiB: 1,
};
expectFlat(samples[SETTLED_SAMPLE - 1], samples.at(-1)!, mostGrowth);
