import { HashPartitioner } from 'firesteel';
import { bag, left, right, type Case } from './tools.ts';

export const joins: Case[] = [
  {
    rule: 'leftOuterJoin',
    run: (sc) => left(sc).leftOuterJoin(right(sc)).collect(),
    wantInAnyOrder: [
      ['a', [1, 'x']],
      ['a', [1, 'y']],
      ['a', [3, 'x']],
      ['a', [3, 'y']],
      ['b', [2, 'z']],
      ['c', [4, null]],
    ],
  },
  {
    rule: 'fullOuterJoin',
    run: (sc) => left(sc).fullOuterJoin(right(sc)).collect(),
    wantInAnyOrder: [
      ['a', [1, 'x']],
      ['a', [1, 'y']],
      ['a', [3, 'x']],
      ['a', [3, 'y']],
      ['b', [2, 'z']],
      ['c', [4, null]],
      ['d', [null, 'w']],
    ],
  },
  {
    rule: 'join matches null keys',
    run: (sc) =>
      sc
        .parallelize(
          [
            [null, 1],
            ['a', 2],
          ],
          2,
        )
        .join(
          sc.parallelize(
            [
              [null, 3],
              [null, 4],
            ],
            2,
          ),
        )
        .collect(),
    wantInAnyOrder: [
      [null, [1, 3]],
      [null, [1, 4]],
    ],
  },
  {
    rule: 'joins with an empty side',
    run: async (sc) => {
      const l = left(sc),
        e = sc.emptyRDD();
      return [
        await l.join(e).collect(),
        bag(await l.leftOuterJoin(e).collect()),
        await l.rightOuterJoin(e).collect(),
        bag(await e.fullOuterJoin(l).collect()),
      ];
    },
    want: [
      [],
      [
        ['a', [1, null]],
        ['a', [3, null]],
        ['b', [2, null]],
        ['c', [4, null]],
      ],
      [],
      [
        ['a', [null, 1]],
        ['a', [null, 3]],
        ['b', [null, 2]],
        ['c', [null, 4]],
      ],
    ],
  },
  {
    rule: 'cogroup',
    run: async (sc) => (await left(sc).cogroup(right(sc)).collect()).map(([k, groups]) => [k, groups.map(bag)]),
    wantInAnyOrder: [
      [
        'a',
        [
          [1, 3],
          ['x', 'y'],
        ],
      ],
      ['b', [[2], ['z']]],
      ['c', [[4], []]],
      ['d', [[], ['w']]],
    ],
  },
  {
    rule: 'groupWith three inputs',
    run: async (sc) =>
      (
        await left(sc)
          .groupWith(right(sc), sc.parallelize([['e', true]], 1))
          .collect()
      ).map(([k, groups]) => [k, groups.map(bag)]),
    wantInAnyOrder: [
      ['a', [[1, 3], ['x', 'y'], []]],
      ['b', [[2], ['z'], []]],
      ['c', [[4], [], []]],
      ['d', [[], ['w'], []]],
      ['e', [[], [], [true]]],
    ],
  },
  {
    rule: 'join on nested tuple keys',
    run: (sc) =>
      sc
        .parallelize(
          [
            [[1, ['a', 2]], 'l'],
            [[1, ['a', 3]], 'm'],
          ],
          2,
        )
        .join(sc.parallelize([[[1, ['a', 2]], 'r']], 3), new HashPartitioner(4))
        .collect(),
    wantInAnyOrder: [
      [
        [1, ['a', 2]],
        ['l', 'r'],
      ],
    ],
  },
  {
    rule: 'outer join keeps zero, false and empty string values',
    run: (sc) =>
      sc
        .parallelize(
          [
            [1, 0],
            [2, 0],
          ],
          2,
        )
        .fullOuterJoin(
          sc.parallelize(
            [
              [1, ''],
              [3, false],
            ],
            2,
          ),
        )
        .collect(),
    wantInAnyOrder: [
      [1, [0, '']],
      [2, [0, null]],
      [3, [null, false]],
    ],
  },
  {
    rule: 'join of a range-partitioned side with a plain one',
    run: (sc) => left(sc).sortByKey(true, 3).join(right(sc)).collect(),
    wantInAnyOrder: [
      ['a', [1, 'x']],
      ['a', [1, 'y']],
      ['a', [3, 'x']],
      ['a', [3, 'y']],
      ['b', [2, 'z']],
    ],
  },
];
