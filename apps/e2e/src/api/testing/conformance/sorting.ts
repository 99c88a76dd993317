import { RangePartitioner } from 'firesteel';
import { modulo, seq, type Case } from './tools.ts';

export const sorting: Case[] = [
  {
    rule: 'sortByKey both ways',
    run: async (sc) => {
      const r = sc.parallelize(
        [
          [10, 'a'],
          [-1, 'b'],
          [9, 'c'],
          [100, 'd'],
          [2, 'e'],
        ],
        3,
      );
      return [await r.sortByKey().collect(), await r.sortByKey(false, 2).collect()];
    },
    want: [
      [
        [-1, 'b'],
        [2, 'e'],
        [9, 'c'],
        [10, 'a'],
        [100, 'd'],
      ],
      [
        [100, 'd'],
        [10, 'a'],
        [9, 'c'],
        [2, 'e'],
        [-1, 'b'],
      ],
    ],
  },
  {
    rule: 'strings sort by UTF-16 code unit',
    run: (sc) =>
      sc
        .parallelize(['b', 'B', '', 'ab', 'a', 'é', 'z', '\uff5e', '😀', '10', '9'], 3)
        .sortBy((s) => s)
        .collect(),
    want: ['', '10', '9', 'B', 'a', 'ab', 'b', 'z', '\u00e9', '\ud83d\ude00', '\uff5e'],
  },
  {
    rule: 'sortBy descending keeps duplicates',
    run: (sc) =>
      sc
        .parallelize([3, 1, 3, 20, 1], 4)
        .sortBy((x) => x, false, 3)
        .collect(),
    want: [20, 3, 3, 1, 1],
  },
  {
    rule: 'sortByKey with a comparator',
    run: (sc) =>
      sc
        .parallelize(
          [
            ['ccc', 0],
            ['z', 1],
            ['aaaa', 2],
            ['bb', 3],
          ],
          2,
        )
        .sortByKey(true, 2, (a, b) => a.length - b.length)
        .keys()
        .collect(),
    want: ['z', 'bb', 'ccc', 'aaaa'],
  },
  {
    rule: 'a large sort is ordered and balanced',
    run: async (sc) => {
      const parts = await sc
        .range(0, 20000, 1, 3)
        .map((x) => (x * 7919) % 20000)
        .sortBy((x) => x, true, 4)
        .glom()
        .collect();
      return [
        parts.length,
        parts.flat().length,
        parts.flat().every((x, i) => x === i),
        parts.every((p) => p.length > 1000),
      ];
    },
    want: [4, 20000, true, true],
  },
  {
    rule: 'sort, then zipWithIndex, then take',
    run: (sc) =>
      sc
        .parallelize([30, 10, 50, 20, 40], 3)
        .sortBy((x) => -x)
        .zipWithIndex()
        .take(4),
    want: [
      [50, 0],
      [40, 1],
      [30, 2],
      [20, 3],
    ],
  },
  {
    rule: 'repartitionAndSortWithinPartitions',
    run: (sc) =>
      sc
        .parallelize([5, 10, 3, 8, 1, 2], 3)
        .map((k) => [k, 0])
        .repartitionAndSortWithinPartitions(modulo(2))
        .keys()
        .glom()
        .collect(),
    want: [
      [2, 8, 10],
      [1, 3, 5],
    ],
  },
  {
    rule: 'filterByRange is inclusive, sorted or not',
    run: async (sc) => {
      const r = sc.parallelize(seq(1, 20), 4).map((k) => [k, 0]);
      return [
        await r.filterByRange(8, 11).keys().collect(),
        await r.sortByKey().filterByRange(8, 11).keys().collect(),
        await r.sortByKey(false).filterByRange(8, 11).keys().collect(),
      ];
    },
    want: [
      [8, 9, 10, 11],
      [8, 9, 10, 11],
      [11, 10, 9, 8],
    ],
  },
  {
    rule: 'partitionBy a RangePartitioner gives ordered ranges',
    run: async (sc) => {
      const r = sc.parallelize(seq(1, 90), 3).map((x) => [(x * 37) % 91, x]);
      const parts = await r.partitionBy(new RangePartitioner(3, r)).keys().glom().collect();
      return [
        parts.length,
        Math.max(...parts[0]) < Math.min(...parts[1]),
        Math.max(...parts[1]) < Math.min(...parts[2]),
      ];
    },
    want: [3, true, true],
  },
];
