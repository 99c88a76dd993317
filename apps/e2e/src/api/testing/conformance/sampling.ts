import { entries, fails, seq, type Case } from './tools.ts';

export const sampling: Case[] = [
  {
    rule: 'sample is repeatable by seed and near its fraction',
    run: async (sc) => {
      const r = sc.range(0, 10000, 1, 4);
      const a = await r.sample(false, 0.2, 7).collect(),
        b = await r.sample(false, 0.2, 7).collect(),
        c = await r.sample(false, 0.2, 8).collect();
      return [
        a.join() === b.join(),
        a.join() === c.join(),
        Math.abs(a.length - 2000) < 300,
        new Set(a).size === a.length,
      ];
    },
    want: [true, false, true, true],
  },
  {
    rule: 'sample with replacement may exceed the input',
    run: async (sc) => Math.abs((await sc.range(0, 2000, 1, 4).sample(true, 3, 5).count()) - 6000) < 600,
    want: true,
  },
  {
    rule: 'sample rejects bad fractions',
    run: async (sc) => [
      await fails(() => sc.parallelize([1], 1).sample(false, -0.1, 1).collect()),
      await fails(() => sc.parallelize([1], 1).sample(false, 1.5, 1).collect()),
    ],
    want: [true, true],
  },
  {
    rule: 'takeSample gives the exact size',
    run: async (sc) => {
      const r = sc.parallelize(seq(1, 20), 3);
      return [
        new Set(await r.takeSample(false, 7, 1)).size,
        (await r.takeSample(false, 50, 1)).length,
        (await r.takeSample(true, 50, 1)).length,
        await r.takeSample(false, 0, 1),
        await sc.parallelize([], 2).takeSample(true, 3, 1),
        await fails(() => r.takeSample(false, -1, 1)),
      ];
    },
    want: [7, 20, 50, [], [], true],
  },
  {
    rule: 'randomSplit divides the input by normalised weights',
    run: async (sc) => {
      const [a, b] = sc.range(0, 4000, 1, 3).randomSplit([3, 1], 11);
      return [await a.union(b).count(), await a.intersection(b).count(), Math.abs((await a.count()) - 3000) < 200];
    },
    want: [4000, 0, true],
  },
  {
    rule: 'sampleByKey',
    run: async (sc) => {
      const r = sc.range(0, 6000, 1, 3).keyBy((x) => 'abc'[x % 3]);
      const n = await r
        .sampleByKey(
          false,
          new Map([
            ['a', 1],
            ['b', 0],
            ['c', 0.5],
          ]),
          3,
        )
        .countByKey();
      return [n.get('a'), n.has('b'), Math.abs(n.get('c') - 1000) < 150];
    },
    want: [2000, false, true],
  },
  {
    rule: 'sampleByKeyExact rounds each stratum up',
    run: async (sc) => {
      const r = sc.range(0, 202, 1, 3).keyBy((x) => 'ab'[x % 2]);
      return entries(
        await r
          .sampleByKeyExact(
            false,
            new Map([
              ['a', 0.25],
              ['b', 0.5],
            ]),
            3,
          )
          .countByKey(),
      );
    },
    wantInAnyOrder: [
      ['a', 26],
      ['b', 51],
    ],
  },
];
