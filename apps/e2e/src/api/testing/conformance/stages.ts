import { HashPartitioner } from 'firesteel';
import { left, right, seq, stageCounts, type Case } from './tools.ts';

export const stages: Case[] = [
  {
    rule: 'one-input shuffles are two stages',
    run: (sc) => {
      const r = left(sc);
      return stageCounts(
        sc,
        r.reduceByKey((a) => a),
        r.groupByKey(),
        r.distinct(),
        r.repartition(3),
        r.sortByKey(),
      );
    },
    want: [2, 2, 2, 2, 2],
  },
  {
    rule: 'a join shuffles only the sides that need it',
    run: (sc) => {
      const p = new HashPartitioner(3),
        l = left(sc),
        r = right(sc);
      return stageCounts(
        sc,
        l.join(r),
        l.partitionBy(p).join(r),
        l.partitionBy(p).join(r.partitionBy(p)),
        l.partitionBy(p).join(r.partitionBy(p), 4),
      );
    },
    want: [3, 3, 3, 5],
  },
  {
    rule: 'set operations shuffle both sides',
    run: (sc) => {
      const a = sc.parallelize([1, 2], 2),
        b = sc.parallelize([2], 2);
      return stageCounts(sc, a.intersection(b), a.subtract(b), a.distinct().union(b.distinct()));
    },
    want: [3, 3, 3],
  },
  {
    rule: 'a second action reuses shuffle output',
    run: async (sc) => {
      const seen = sc.accumulator(0);
      const r = sc
        .parallelize(seq(1, 6), 3)
        .map((x) => (seen.add(1), [x % 2, x]))
        .reduceByKey((a, b) => a + b);
      return [await r.count(), await r.values().sum(), seen.value];
    },
    want: [2, 21, 6],
  },
  {
    rule: 'dependencies, partitions and preferredLocations',
    run: async (sc) => {
      const a = sc.parallelize([1], 2),
        b = a.map((x) => x),
        u = b.union(a);
      return [
        a.dependencies.length,
        b.dependencies[0].rdd === a,
        u.dependencies.length,
        (await u.partitions).map((p) => p.index),
        await a.preferredLocations((await a.partitions)[0]),
      ];
    },
    want: [0, true, 2, [0, 1, 2, 3], []],
  },
  {
    rule: 'a diamond shares its shuffle stage',
    run: (sc) => {
      const r = left(sc).reduceByKey((a) => a, 3);
      return stageCounts(sc, r.join(r), r.map((x) => x).join(r.map((x) => x)));
    },
    want: [2, 4],
  },
  {
    rule: 'cleanShuffleDependencies makes the map side run again',
    run: async (sc) => {
      const seen = sc.accumulator(0);
      const r = sc
        .parallelize(seq(1, 6), 3)
        .map((x) => (seen.add(1), [x % 2, x]))
        .groupByKey();
      await r.count();
      await r.cleanShuffleDependencies(true);
      return [await r.count(), seen.value];
    },
    want: [2, 12],
  },
];
