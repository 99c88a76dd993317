/** Runs shuffles over more data than the executor's memory, and again with ample memory. Each checks its answer. */
import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import { SparkContext, type RDD } from 'firesteel';
import { watchMemory } from '../suite/memory-watch.ts';

const RECORD_BYTES = 200;
const GROUP_SIZE = 10;
const PRIME = 48_271;
const FILLER = 'abcdefghij'.repeat(19);

const { values: options } = parseArgs({
  options: {
    gigabytes: { type: 'string', default: '4' },
    memory: { type: 'string', default: '512m,16g' },
    partitions: { type: 'string', default: '8' },
    only: { type: 'string', default: 'sort,join,groupByKey,distinct' },
  },
});
const count = (Number(options.gigabytes) * 1e9) / RECORD_BYTES;
const partitions = Number(options.partitions);

/** Every number below `size` once, out of order. */
const scattered = (sc: SparkContext, size: number): RDD<number> =>
  sc.range(0, size, 1, partitions).map((n) => (n * PRIME) % size);
const textOf = (n: number): string => `${1e9 + n}${FILLER}`;
const numberOf = (text: string): number => Number(text.slice(0, 10)) - 1e9;
const sumBelow = (size: number): number => (size * (size - 1)) / 2;

const jobs: Record<string, (sc: SparkContext) => Promise<void>> = {
  async sort(sc) {
    const sorted = scattered(sc, count)
      .map((n) => [n, textOf(n)])
      .sortByKey(true, partitions);
    const spans = sorted.mapPartitions((records) => {
      let [first, next] = [-1, -1];
      for (const [key, text] of records) {
        if (first < 0) first = next = key;
        if (key !== next++ || numberOf(text) !== key) throw new Error(`${key} is out of place`);
      }
      return [[first, next]];
    });
    let end = 0;
    for (const [first, next] of await spans.collect()) end = first === end ? next : NaN;
    assert.equal(end, count);
  },
  async join(sc) {
    const side = (): RDD<[number, string]> => scattered(sc, count / 2).map((n) => [n, textOf(n)]);
    const matched = side()
      .join(side(), partitions)
      .map(([key, [left, right]]) => (left === right ? key : NaN));
    assert.equal(await matched.sum(), sumBelow(count / 2));
  },
  async groupByKey(sc) {
    const groups = scattered(sc, count)
      .map((n) => [n % (count / GROUP_SIZE), textOf(n)])
      .groupByKey(partitions);
    const numbers = groups.flatMap(([, texts]) => (texts.length === GROUP_SIZE ? texts.map(numberOf) : [NaN]));
    assert.equal(await numbers.sum(), sumBelow(count));
  },
  async distinct(sc) {
    const texts = scattered(sc, count).map((n) => textOf(n % (count / 2)));
    assert.equal(await texts.distinct(partitions).map(numberOf).sum(), sumBelow(count / 2));
  },
  /** With `--partitions 1`, one partition holds every key. */
  async manyKeys(sc) {
    const ones = scattered(sc, count).map((n) => [n, 1]);
    assert.equal(
      await ones
        .reduceByKey((a, b) => a + b, partitions)
        .keys()
        .sum(),
      sumBelow(count),
    );
  },
};

for (const name of options.only.split(',')) {
  for (const memory of options.memory.split(',')) {
    await using sc = await SparkContext.create({
      conf: { 'spark.executor.memory': memory, 'spark.ui.enabled': 'false' },
    });
    using tasks = watchMemory(process.pid, { countsRoot: false, everyMs: 100 });
    const started = performance.now();
    await jobs[name](sc);
    const seconds = ((performance.now() - started) / 1000).toFixed(1);
    console.log(`${name} with ${memory}: ${seconds} s, task processes peak at ${Math.round(tasks.peak / 2 ** 20)} MiB`);
  }
}
