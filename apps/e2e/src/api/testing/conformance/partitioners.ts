import { HashPartitioner } from 'firesteel';
import { bag, counts, fails, left, modulo, placed, seq, type Case } from './tools.ts';

export const partitioners: Case[] = [
  {
    rule: 'partitionBy a custom partitioner',
    run: async (sc) =>
      (
        await sc
          .parallelize(seq(1, 7), 2)
          .keyBy((x) => x)
          .partitionBy(modulo(3))
          .keys()
          .glom()
          .collect()
      ).map(bag),
    want: [
      [3, 6],
      [1, 4, 7],
      [2, 5],
    ],
  },
  {
    rule: 'HashPartitioner places records where getPartition says',
    run: async (sc) => {
      const p = new HashPartitioner(4);
      const parts = await sc
        .parallelize(seq(1, 200), 3)
        .map((x) => [`k${x % 100}`, x])
        .partitionBy(p)
        .keys()
        .glom()
        .collect();
      return [
        parts.map((keys, i) => keys.length > 0 && keys.every((k) => p.getPartition(k) === i)),
        p.getPartition(null),
        p.numPartitions,
      ];
    },
    want: [[true, true, true, true], 0, 4],
  },
  {
    rule: 'HashPartitioner equality and a negative count',
    run: async () => [
      new HashPartitioner(2).equals(new HashPartitioner(2)),
      new HashPartitioner(2).equals(new HashPartitioner(3)),
      await fails(() => new HashPartitioner(-1)),
    ],
    want: [true, false, true],
  },
  {
    rule: 'narrow operations that keep the partitioner',
    run: (sc) => {
      const r = left(sc).partitionBy(new HashPartitioner(3));
      return [
        r,
        r.mapValues((v) => v),
        r.flatMapValues((v) => [v]),
        r.filter(() => true),
        r.mapPartitions((it) => it, true),
        r.sample(false, 0.5, 1),
      ].map(placed);
    },
    want: [true, true, true, true, true, true],
  },
  {
    rule: 'narrow operations that drop the partitioner',
    run: (sc) => {
      const r = left(sc).partitionBy(new HashPartitioner(3));
      return [
        left(sc),
        r.map((x) => x),
        r.flatMap((x) => [x]),
        r.mapPartitions((it) => it),
        r.keys(),
        r.glom(),
        r.coalesce(2),
        r.zipWithIndex(),
        r.zip(r),
      ].map(placed);
    },
    want: [false, false, false, false, false, false, false, false, false],
  },
  {
    rule: 'preservesPartitioning on mapPartitionsWithIndex and zipPartitions',
    run: (sc) => {
      const r = left(sc).partitionBy(new HashPartitioner(3));
      return [
        r.mapPartitionsWithIndex((i, it) => it),
        r.mapPartitionsWithIndex((i, it) => it, true),
        r.zipPartitions(r, (a) => a),
        r.zipPartitions(r, true, (a) => a),
      ].map(placed);
    },
    want: [false, true, false, true],
  },
  {
    rule: 'union of equally partitioned RDDs keeps the partitioner',
    run: async (sc) => {
      const by = (n) => left(sc).partitionBy(new HashPartitioner(n));
      const same = by(3).union(by(3)),
        mixed = by(3).union(by(2));
      return [
        placed(same),
        await same.getNumPartitions(),
        bag(await same.lookup('a')),
        placed(mixed),
        await mixed.getNumPartitions(),
      ];
    },
    want: [true, 3, [1, 1, 3, 3], false, 5],
  },
  {
    rule: 'default partition counts of one-input shuffles',
    run: (sc) => {
      const r = sc.parallelize(seq(1, 200), 5).map((x) => [x, x]);
      return counts(
        r.reduceByKey((a) => a),
        r.groupByKey(),
        r.foldByKey(0, (a) => a),
        r.distinct(),
        r.sortByKey(),
        r.groupBy((x) => x[0]),
      );
    },
    want: [5, 5, 5, 5, 5, 5],
  },
  {
    rule: 'explicit partition counts',
    run: (sc) => {
      const r = left(sc),
        first = (a) => a;
      return counts(
        r.reduceByKey(first, 7),
        r.aggregateByKey(0, first, first, 6),
        r.distinct(5),
        r.subtract(r, 4),
        r.subtractByKey(r, 3),
        r.intersection(r, 8),
        r.fullOuterJoin(r, 9),
        r.repartition(10),
      );
    },
    want: [7, 6, 5, 4, 3, 8, 9, 10],
  },
  {
    rule: 'join reuses a partitioner unless it is ten times too small',
    run: (sc) => {
      const by = (n) => left(sc).partitionBy(new HashPartitioner(n)),
        plain = (n) => sc.parallelize([['a', 0]], n);
      return counts(
        by(2).join(plain(8)),
        by(2).join(plain(19)),
        by(2).join(plain(21)),
        by(2).join(by(4)),
        plain(1).join(by(3)),
      );
    },
    want: [2, 2, 21, 4, 3],
  },
  {
    rule: 'reduceByKey with a custom partitioner',
    run: async (sc) =>
      (
        await sc
          .parallelize(seq(1, 12), 3)
          .map((x) => [x % 4, x])
          .reduceByKey((a, b) => a + b, modulo(2))
          .glom()
          .collect()
      ).map(bag),
    want: [
      [
        [0, 24],
        [2, 18],
      ],
      [
        [1, 15],
        [3, 21],
      ],
    ],
  },
];
