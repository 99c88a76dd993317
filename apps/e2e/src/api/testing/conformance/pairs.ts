import { HashPartitioner } from 'firesteel';
import { bag, entries, left, seq, type Case } from './tools.ts';

export const pairs: Case[] = [
  {
    rule: 'reduceByKey with tuple keys',
    run: (sc) =>
      sc
        .parallelize(
          [
            [[1, 2], 1],
            [[2, 1], 2],
            [[1, 2], 4],
            [[1, 3], 8],
          ],
          4,
        )
        .reduceByKey((a, b) => a + b, 3)
        .collect(),
    wantInAnyOrder: [
      [[1, 2], 5],
      [[1, 3], 8],
      [[2, 1], 2],
    ],
  },
  {
    rule: 'reduceByKey with negative, fractional and large keys',
    run: (sc) => {
      const keys = [-1, 0.5, -2147483648, 4294967296, 9007199254740991];
      return sc
        .parallelize([...keys, ...keys], 3)
        .map((k) => [k, 1])
        .reduceByKey((a, b) => a + b, 7)
        .collect();
    },
    wantInAnyOrder: [
      [-1, 2],
      [-2147483648, 2],
      [0.5, 2],
      [4294967296, 2],
      [9007199254740991, 2],
    ],
  },
  {
    rule: 'reduceByKey over many keys',
    run: async (sc) => {
      const r = sc
        .range(0, 100000, 1, 5)
        .map((x) => [`k${x % 30011}`, x])
        .reduceByKey((a, b) => a + b, 7);
      return [await r.count(), await r.values().sum(), await r.lookup('k17')];
    },
    want: [30011, 4999950000, [180134]],
  },
  {
    rule: 'reduceByKeyLocally',
    run: async (sc) => entries(await left(sc).reduceByKeyLocally((a, b) => a * b)),
    wantInAnyOrder: [
      ['a', 3],
      ['b', 2],
      ['c', 4],
    ],
  },
  {
    rule: 'groupBy',
    run: async (sc) =>
      (
        await sc
          .parallelize(seq(1, 7), 3)
          .groupBy((x) => x % 2 === 0, 4)
          .collect()
      ).map(([k, vs]) => [k, bag(vs)]),
    wantInAnyOrder: [
      [false, [1, 3, 5, 7]],
      [true, [2, 4, 6]],
    ],
  },
  {
    rule: 'foldByKey applies zero per key and map partition',
    run: (sc) =>
      sc
        .parallelize(
          [
            ['a', 1],
            ['a', 2],
            ['a', 3],
            ['b', 4],
          ],
          2,
        )
        .foldByKey(100, (a, b) => a + b)
        .collect(),
    wantInAnyOrder: [
      ['a', 206],
      ['b', 104],
    ],
  },
  {
    rule: 'combineByKey makes one combiner per key and map partition',
    run: (sc) => {
      const r = sc.parallelize(
        [
          ['a', 1],
          ['a', 2],
          ['a', 3],
          ['b', 4],
        ],
        2,
      );
      return r
        .combineByKey(
          (v) => [1, v],
          (c, v) => [c[0], c[1] + v],
          (a, b) => [a[0] + b[0], a[1] + b[1]],
        )
        .collect();
    },
    wantInAnyOrder: [
      ['a', [2, 6]],
      ['b', [1, 4]],
    ],
  },
  {
    rule: 'foldByKey copies a mutable zero per key',
    run: (sc) =>
      left(sc)
        .mapValues((v) => [v])
        .foldByKey([0], (a, b) => ((a[0] += b[0]), a), 1)
        .collect(),
    wantInAnyOrder: [
      ['a', [4]],
      ['b', [2]],
      ['c', [4]],
    ],
  },
  {
    rule: 'combineByKey without map-side combining',
    run: (sc) =>
      left(sc)
        .combineByKey(
          (v) => [1, v],
          (c, v) => [c[0], c[1] + v],
          (a, b) => [a[0] + b[0], a[1] + b[1]],
          new HashPartitioner(2),
          false,
        )
        .collect(),
    wantInAnyOrder: [
      ['a', [1, 4]],
      ['b', [1, 2]],
      ['c', [1, 4]],
    ],
  },
  {
    rule: 'countByKey',
    run: async (sc) => entries(await left(sc).countByKey()),
    wantInAnyOrder: [
      ['a', 2],
      ['b', 1],
      ['c', 1],
    ],
  },
  {
    rule: 'countByKey and countByValue with tuple keys',
    run: async (sc) => {
      const r = sc.parallelize(
        [
          [[1, 'x'], 0],
          [[2, 'x'], 0],
          [[1, 'x'], 0],
        ],
        3,
      );
      return [bag(entries(await r.countByKey())), bag(entries(await r.countByValue()))];
    },
    want: [
      [
        [[1, 'x'], 2],
        [[2, 'x'], 1],
      ],
      [
        [[[1, 'x'], 0], 2],
        [[[2, 'x'], 0], 1],
      ],
    ],
  },
  {
    rule: 'collectAsMap keeps the last value',
    run: async (sc) => entries(await left(sc).collectAsMap()),
    wantInAnyOrder: [
      ['a', 3],
      ['b', 2],
      ['c', 4],
    ],
  },
  {
    rule: 'lookup of a tuple key reads one partition',
    run: async (sc) => {
      const tasks = sc.accumulator(0);
      const r = sc
        .parallelize(
          [
            [[1, 2], 'x'],
            [[2, 1], 'y'],
          ],
          2,
        )
        .partitionBy(new HashPartitioner(5))
        .mapPartitions((it) => (tasks.add(1), it), true);
      return [await r.lookup([2, 1]), tasks.value];
    },
    want: [['y'], 1],
  },
  {
    rule: 'pair operations on empty input',
    run: async (sc) => {
      const e = sc.parallelize([], 3);
      return [
        await e
          .reduceByKey((a) => a)
          .glom()
          .collect(),
        await e.groupByKey(2).glom().collect(),
        await e.sortByKey().collect(),
        entries(await e.countByKey()),
        await sc.emptyRDD().groupByKey().glom().collect(),
      ];
    },
    want: [[[], [], []], [[], []], [], [], []],
  },
  {
    rule: 'countByKeyApprox is exact given time',
    run: async (sc) =>
      entries(await (await left(sc).countByKeyApprox(20000)).getFinalValue()).map(([k, v]) => [k, v.mean]),
    wantInAnyOrder: [
      ['a', 2],
      ['b', 1],
      ['c', 1],
    ],
  },
  {
    rule: 'countApproxDistinctByKey is close',
    run: async (sc) => {
      const r = sc
        .range(0, 6000, 1, 3)
        .map((x) => [x % 2, x % 2000])
        .countApproxDistinctByKey(0.02);
      return (await r.collect()).map(([k, n]) => [k, Math.abs(n - 1000) < 100]);
    },
    wantInAnyOrder: [
      [0, true],
      [1, true],
    ],
  },
];
