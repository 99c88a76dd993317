import { fails, seq, type Case } from './tools.ts';

export const narrow: Case[] = [
  {
    rule: 'filter leaves empty partitions',
    run: (sc) =>
      sc
        .parallelize(seq(1, 9), 3)
        .filter((x) => x < 3 || x > 7)
        .glom()
        .collect(),
    want: [[1, 2], [], [8, 9]],
  },
  {
    rule: 'flatMap flattens one level',
    run: (sc) =>
      sc
        .parallelize([0, 1, 2], 2)
        .flatMap((n) => Array.from({ length: n }, (_, i) => [n, i]))
        .glom()
        .collect(),
    want: [
      [],
      [
        [1, 0],
        [2, 0],
        [2, 1],
      ],
    ],
  },
  {
    rule: 'flatMap takes any iterable',
    run: (sc) =>
      sc
        .parallelize([1, 2], 1)
        .flatMap(function* (x) {
          yield x;
          yield -x;
        })
        .flatMap((x) => new Set([x * 10]))
        .collect(),
    want: [10, -10, 20, -20],
  },
  {
    rule: 'mapPartitionsWithIndex',
    run: (sc) =>
      sc
        .parallelize(['a', 'b', 'c'], 4)
        .mapPartitionsWithIndex((i, it) => [...it].map((x) => [i, x]))
        .collect(),
    want: [
      [1, 'a'],
      [2, 'b'],
      [3, 'c'],
    ],
  },
  {
    rule: 'mapPartitions may return an endless iterator',
    run: (sc) =>
      sc
        .parallelize([1], 1)
        .mapPartitions(function* () {
          for (let i = 0; ; i++) yield i;
        })
        .map((x) => x + 1)
        .take(4),
    want: [1, 2, 3, 4],
  },
  {
    rule: 'keyBy, keys and values',
    run: async (sc) => {
      const r = sc.parallelize(['x', 'yy', 'z'], 2).keyBy((s) => s.length);
      return [await r.collect(), await r.keys().collect(), await r.values().collect()];
    },
    want: [
      [
        [1, 'x'],
        [2, 'yy'],
        [1, 'z'],
      ],
      [1, 2, 1],
      ['x', 'yy', 'z'],
    ],
  },
  {
    rule: 'cartesian orders partitions by the left side',
    run: (sc) =>
      sc
        .parallelize([1, 2, 3], 2)
        .cartesian(sc.parallelize(['a', 'b', 'c'], 2))
        .glom()
        .collect(),
    want: [
      [[1, 'a']],
      [
        [1, 'b'],
        [1, 'c'],
      ],
      [
        [2, 'a'],
        [3, 'a'],
      ],
      [
        [2, 'b'],
        [2, 'c'],
        [3, 'b'],
        [3, 'c'],
      ],
    ],
  },
  {
    rule: 'cartesian with an empty side',
    run: async (sc) => {
      const r = sc.parallelize([1, 2], 2).cartesian(sc.parallelize([], 3));
      return [
        await r.getNumPartitions(),
        await r.collect(),
        await sc.parallelize([1], 2).cartesian(sc.emptyRDD()).getNumPartitions(),
      ];
    },
    want: [6, [], 0],
  },
  {
    rule: 'zip',
    run: (sc) =>
      sc
        .parallelize([1, 2, 3], 2)
        .zip(sc.parallelize(['a', 'b', 'c'], 2))
        .glom()
        .collect(),
    want: [
      [[1, 'a']],
      [
        [2, 'b'],
        [3, 'c'],
      ],
    ],
  },
  {
    rule: 'zip with unequal partition sizes fails either way',
    run: async (sc) => [
      await fails(() =>
        sc
          .parallelize([1, 2, 3], 2)
          .zip(sc.parallelize([1, 2], 2))
          .collect(),
      ),
      await fails(() =>
        sc
          .parallelize([1, 2], 2)
          .zip(sc.parallelize([1, 2, 3], 2))
          .collect(),
      ),
    ],
    want: [true, true],
  },
  {
    rule: 'zipPartitions of three',
    run: (sc) =>
      sc
        .parallelize([1, 2], 2)
        .zipPartitions(sc.parallelize([3, 4, 5], 2), sc.parallelize([6], 2), (a, b, c) => [...a, ...b, ...c])
        .glom()
        .collect(),
    want: [
      [1, 3],
      [2, 4, 5, 6],
    ],
  },
  {
    rule: 'zipPartitions of two allows unequal sizes',
    run: (sc) =>
      sc
        .parallelize(seq(1, 5), 2)
        .zipPartitions(sc.parallelize([9], 2), (a, b) => [[[...a].length, [...b].length]])
        .collect(),
    want: [
      [2, 0],
      [3, 1],
    ],
  },
  {
    rule: 'zipWithUniqueId',
    run: (sc) => sc.parallelize(Array.from('abcdefg'), 3).zipWithUniqueId().glom().collect(),
    want: [
      [
        ['a', 0],
        ['b', 3],
      ],
      [
        ['c', 1],
        ['d', 4],
      ],
      [
        ['e', 2],
        ['f', 5],
        ['g', 8],
      ],
    ],
  },
  {
    rule: 'zipWithIndex on no, empty and single partitions',
    run: async (sc) => [
      await sc.emptyRDD().zipWithIndex().collect(),
      await sc.parallelize([], 3).zipWithIndex().glom().collect(),
      await sc.parallelize(['a', 'b'], 1).zipWithIndex().collect(),
    ],
    want: [
      [],
      [[], [], []],
      [
        ['a', 0],
        ['b', 1],
      ],
    ],
  },
  {
    rule: 'coalesce merges neighbours',
    run: (sc) => sc.parallelize(seq(1, 10), 5).coalesce(2).glom().collect(),
    want: [
      [1, 2, 3, 4],
      [5, 6, 7, 8, 9, 10],
    ],
  },
  {
    rule: 'coalesce and repartition to zero fail',
    run: async (sc) => [
      await fails(() => sc.parallelize([1], 2).coalesce(0).collect()),
      await fails(() => sc.parallelize([1], 2).repartition(0).collect()),
    ],
    want: [true, true],
  },
  {
    rule: 'coalesce seven partitions to three',
    run: (sc) => sc.parallelize(seq(1, 7), 7).coalesce(3).glom().collect(),
    want: [
      [1, 2],
      [3, 4],
      [5, 6, 7],
    ],
  },
  {
    rule: 'repartition spreads equal records evenly',
    run: (sc) =>
      sc
        .parallelize(Array(100).fill(7), 1)
        .repartition(4)
        .glom()
        .map((p) => p.length)
        .collect(),
    want: [25, 25, 25, 25],
  },
  {
    rule: 'pipe through a command',
    run: (sc) => sc.parallelize(['ab', 'cd', 'ef'], 2).pipe('tr a-z A-Z').glom().collect(),
    want: [['AB'], ['CD', 'EF']],
  },
  {
    rule: 'pipe with arguments and environment runs once per partition',
    run: (sc) => sc.parallelize([1, 2], 3).pipe(['sh', '-c', 'echo "$TAG"; cat'], { TAG: 'a b' }).glom().collect(),
    want: [['a b'], ['a b', '1'], ['a b', '2']],
  },
  {
    rule: 'pipe fails on a non-zero exit',
    run: (sc) => fails(() => sc.parallelize([1], 1).pipe(['sh', '-c', 'cat; exit 3']).collect()),
    want: true,
  },
];
