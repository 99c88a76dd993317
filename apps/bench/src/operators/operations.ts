import { rmSync } from 'node:fs';
import type { RDD, SparkContext } from 'firesteel';
import { Reading, type Pair } from './shapes.ts';

export interface Case {
  sc: SparkContext;
  pairs: RDD<Pair>;
  /** The same pairs, cached. */
  cached: () => Promise<RDD<Pair>>;
  /** The same pairs, in the driver. */
  held: () => Promise<Pair[]>;
  partitions: number;
  folder: string;
}

/** Whatever it awaits is preparation. The function that it gives is timed. */
type Operation = (given: Case) => Promise<() => Promise<unknown>> | (() => Promise<unknown>);

const plain =
  (run: (pairs: RDD<Pair>, given: Case) => Promise<unknown>): Operation =>
  (given) =>
  () =>
    run(given.pairs, given);

const textOf = (key: unknown): string | number => (typeof key === 'object' ? JSON.stringify(key) : (key as string));
const onePerKey = (pairs: RDD<Pair>): RDD<Pair> => pairs.reduceByKey((first) => first);

function* copied<T>(records: Iterable<T>): Generator<T> {
  yield* records;
}

export const operations: Record<string, Operation> = {
  make: plain((pairs) => pairs.filter(([, value]) => value !== undefined).count()),
  mapPartitions: plain((pairs) => pairs.mapPartitions(copied).count()),
  mapAsync: plain((pairs) => pairs.mapAsync(async (pair) => pair).count()),
  zip: plain((pairs) => pairs.zip(pairs).count()),
  zipWithIndex: plain((pairs) => pairs.zipWithIndex().count()),
  sample: plain((pairs) => pairs.sample(false, 0.1, 1).count()),
  top: plain((pairs) => pairs.keys().map(textOf).top(100)),
  foreach: plain((pairs) => pairs.foreach(() => {})),
  repartition: plain((pairs, { partitions }) => pairs.repartition(partitions).count()),
  reduceByKey: plain((pairs) => onePerKey(pairs).count()),
  aggregateByKey: plain((pairs) =>
    pairs
      .aggregateByKey(
        [] as unknown[],
        (few, value) => [value, few[0]],
        (a, b) => [a[0], b[0]],
      )
      .count(),
  ),
  aggregateIntoClass: plain((pairs) =>
    pairs
      .aggregateByKey(
        new Reading(0, 'records'),
        ({ at, unit }) => new Reading(at + 1, unit),
        (a, b) => new Reading(a.at + b.at, a.unit),
      )
      .count(),
  ),
  countByKey: plain((pairs) => pairs.map(([key]): Pair => [textOf(key), 1]).countByKey()),
  groupByKey: plain((pairs) => pairs.groupByKey().count()),
  cogroup: plain((pairs) => pairs.cogroup(pairs.mapValues(() => 1)).count()),
  join: plain((pairs) => pairs.join(onePerKey(pairs)).count()),
  distinct: plain((pairs) => pairs.distinct().count()),
  countApproxDistinct: plain((pairs) => pairs.keys().countApproxDistinct()),
  sortBy: plain((pairs) => pairs.sortBy(([key]) => textOf(key)).count()),
  collect: plain((pairs) => pairs.collect()),
  toLocalIterator: plain(async (pairs) => {
    for await (const _ of pairs.toLocalIterator());
  }),
  objectFile: plain(async (pairs, { sc, folder }) => {
    rmSync(folder, { recursive: true, force: true });
    await pairs.saveAsObjectFile(folder);
    return sc.objectFile(folder, { classes: [Reading] }).count();
  }),
  async cachedScan({ cached }) {
    const rdd = await cached();
    return () => rdd.filter(([, value]) => value !== undefined).count();
  },
  async parallelize({ sc, held, partitions }) {
    const records = await held();
    return () => sc.parallelize(records, partitions).count();
  },
  async broadcast({ sc, held, pairs }) {
    const records = await held();
    return async () => {
      const shared = sc.broadcast(records);
      await pairs.mapPartitions(() => [shared.value.length]).count();
      await shared.destroy();
    };
  },
  async lookUpTable({ sc, held, pairs }) {
    const table = new Map((await held()).map(([key, value], n) => [`${textOf(key)}-${n}`, value]));
    return async () => {
      const shared = sc.broadcast(table);
      await pairs.mapPartitions(() => [shared.value.size]).count();
      await shared.destroy();
    };
  },
  async capture({ held, pairs }) {
    const records = await held();
    return () => pairs.mapPartitions(() => [records.length]).count();
  },
};
