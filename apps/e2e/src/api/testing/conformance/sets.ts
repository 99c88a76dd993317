import { bag, left, type Case } from './tools.ts';

export const sets: Case[] = [
  {
    rule: 'distinct on tuples and null',
    run: (sc) =>
      sc
        .parallelize([[1, 'a'], null, [1, 'a'], [1, 'b'], null], 3)
        .distinct(2)
        .collect(),
    wantInAnyOrder: [[1, 'a'], [1, 'b'], null],
  },
  {
    rule: 'intersection drops duplicates',
    run: (sc) =>
      sc
        .parallelize([1, 1, 2, 3, 3], 2)
        .intersection(sc.parallelize([1, 1, 3, 4], 3))
        .collect(),
    wantInAnyOrder: [1, 3],
  },
  {
    rule: 'subtract compares whole pairs',
    run: (sc) =>
      left(sc)
        .subtract(
          sc.parallelize(
            [
              ['a', 1],
              ['b', 9],
            ],
            1,
          ),
        )
        .collect(),
    wantInAnyOrder: [
      ['a', 3],
      ['b', 2],
      ['c', 4],
    ],
  },
  {
    rule: 'subtractByKey keeps duplicates',
    run: (sc) =>
      left(sc)
        .subtractByKey(
          sc.parallelize(
            [
              ['b', 0],
              ['z', 0],
            ],
            3,
          ),
        )
        .collect(),
    wantInAnyOrder: [
      ['a', 1],
      ['a', 3],
      ['c', 4],
    ],
  },
  {
    rule: 'set operations with an empty side',
    run: async (sc) => {
      const a = sc.parallelize([1, 1, 2], 2),
        e = sc.parallelize([], 2);
      return [
        bag(await a.subtract(e).collect()),
        await e.subtract(a).collect(),
        await a.intersection(e).collect(),
        await e.distinct().collect(),
      ];
    },
    want: [[1, 1, 2], [], [], []],
  },
];
