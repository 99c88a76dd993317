import { fails, seq, type Case } from './tools.ts';

export const create: Case[] = [
  {
    rule: 'parallelize slices ten elements in three',
    run: (sc) => sc.parallelize(seq(1, 10), 3).glom().collect(),
    want: [
      [1, 2, 3],
      [4, 5, 6],
      [7, 8, 9, 10],
    ],
  },
  {
    rule: 'parallelize with more slices than elements',
    run: (sc) => sc.parallelize([1, 2, 3], 5).glom().collect(),
    want: [[], [1], [], [2], [3]],
  },
  {
    rule: 'parallelize of nothing keeps its slices',
    run: (sc) => sc.parallelize([], 3).glom().collect(),
    want: [[], [], []],
  },
  {
    rule: 'parallelize with zero or negative slices fails',
    run: async (sc) => [
      await fails(() => sc.parallelize([1], 0).collect()),
      await fails(() => sc.parallelize([1], -1).collect()),
    ],
    want: [true, true],
  },
  {
    rule: 'parallelize defaults to defaultParallelism',
    run: async (sc) => [
      (await sc.parallelize([1, 2]).getNumPartitions()) === sc.defaultParallelism,
      sc.defaultMinPartitions === Math.min(sc.defaultParallelism, 2),
    ],
    want: [true, true],
  },
  {
    rule: 'makeRDD is parallelize',
    run: (sc) => sc.makeRDD(['a', 'b', 'c'], 2).glom().collect(),
    want: [['a'], ['b', 'c']],
  },
  {
    rule: 'range with a negative step',
    run: (sc) => sc.range(10, 0, -3, 3).glom().collect(),
    want: [[10], [7], [4, 1]],
  },
  {
    rule: 'range that is empty or runs the wrong way',
    run: async (sc) => [
      await sc.range(5, 5, 1, 2).glom().collect(),
      await sc.range(5, 0, 1, 2).glom().collect(),
      await sc.range(0, 5, -1, 2).glom().collect(),
    ],
    want: [
      [[], []],
      [[], []],
      [[], []],
    ],
  },
  { rule: 'range with step zero fails', run: (sc) => fails(() => sc.range(0, 5, 0, 2).collect()), want: true },
  {
    rule: 'range is never materialised',
    run: (sc) =>
      sc
        .range(0, 1e12, 1, 4)
        .map((x) => x * 2)
        .take(3),
    want: [0, 2, 4],
  },
  {
    rule: 'emptyRDD has no partitions',
    run: async (sc) => {
      const r = sc.emptyRDD();
      return [await r.getNumPartitions(), await r.collect(), await r.count(), await r.isEmpty(), await r.take(1)];
    },
    want: [0, [], 0, true, []],
  },
  {
    rule: 'context union concatenates partitions',
    run: (sc) =>
      sc
        .union([sc.parallelize([1, 2], 2), sc.emptyRDD(), sc.parallelize([3], 2), sc.parallelize([1], 1)])
        .glom()
        .collect(),
    want: [[1], [2], [], [3], [1]],
  },
];
