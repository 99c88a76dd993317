import { HashPartitioner, StorageLevel } from 'firesteel';
import { bag, entries, survives, tally, type Case } from './tools.ts';

export const javascript: Case[] = [
  {
    rule: 'NaN equals NaN as a key',
    isOwnRule: true,
    run: (sc) => tally(sc, [NaN, 0 / 0, 'NaN', null, [NaN], [NaN], [null]]),
    want: ["'NaN': 1", 'NaN: 2', '[ NaN ]: 2', '[ null ]: 1', 'null: 1'],
  },
  {
    rule: '0 equals -0 as a key',
    isOwnRule: true,
    run: async (sc) => [
      await sc.parallelize([0, -0], 2).distinct(7).count(),
      await sc
        .parallelize([[0], [-0]], 2)
        .distinct(7)
        .count(),
      await sc.parallelize([[-0, 'x']], 1).lookup(0),
    ],
    want: [1, 1, ['x']],
  },
  {
    rule: '__proto__ and other inherited names are ordinary keys',
    isOwnRule: true,
    run: async (sc) => {
      const words = ['__proto__', 'constructor', 'toString', '__proto__'];
      return [await tally(sc, words), bag(entries(await sc.parallelize(words, 2).countByValue()))];
    },
    want: [
      ["'__proto__': 2", "'constructor': 1", "'toString': 1"],
      [
        ['__proto__', 2],
        ['constructor', 1],
        ['toString', 1],
      ],
    ],
  },
  {
    rule: 'property order does not matter in a key',
    isOwnRule: true,
    run: async (sc) => {
      const keys = [
        { a: 1, b: { c: 2, d: 3 } },
        { b: { d: 3, c: 2 }, a: 1 },
        { a: 1, b: { c: 3, d: 2 } },
      ];
      return bag(
        await sc
          .parallelize(keys, 3)
          .map((k) => [k, 1])
          .reduceByKey((a, b) => a + b, 7)
          .values()
          .collect(),
      );
    },
    want: [1, 2],
  },
  {
    rule: 'Date keys compare by value',
    isOwnRule: true,
    run: (sc) => tally(sc, [new Date(0), new Date(0), new Date(1), 0, '1970-01-01T00:00:00.000Z']),
    want: ["'1970-01-01T00:00:00.000Z': 1", '0: 1', '1970-01-01T00:00:00.000Z: 2', '1970-01-01T00:00:00.001Z: 1'],
  },
  {
    rule: 'Uint8Array keys compare by value',
    isOwnRule: true,
    run: (sc) => tally(sc, [Uint8Array.of(1, 2), Uint8Array.of(0, 1, 2).subarray(1), Uint8Array.of(2, 1), [1, 2]]),
    want: ['Uint8Array(2) [ 1, 2 ]: 2', 'Uint8Array(2) [ 2, 1 ]: 1', '[ 1, 2 ]: 1'],
  },
  {
    rule: 'null and undefined are different keys',
    isOwnRule: true,
    run: (sc) => tally(sc, [null, undefined, undefined, [null], [undefined]]),
    want: ['[ null ]: 1', '[ undefined ]: 1', 'null: 1', 'undefined: 2'],
  },
  {
    rule: 'numbers sort numerically',
    isOwnRule: true,
    run: async (sc) => {
      const r = sc.parallelize([10, 9, -1, 100, 2.5, -20, Infinity, -Infinity], 3);
      return [(await r.sortBy((x) => x).collect()).map(String), (await r.top(3)).map(String)];
    },
    want: [
      ['-Infinity', '-20', '-1', '2.5', '9', '10', '100', 'Infinity'],
      ['Infinity', '100', '10'],
    ],
  },
  {
    rule: 'undefined survives a shuffle',
    isOwnRule: true,
    run: (sc) => survives(sc, [undefined, [undefined, 1], { a: undefined }]),
    want: true,
  },
  {
    rule: 'Map and Set survive a shuffle',
    isOwnRule: true,
    run: (sc) =>
      survives(sc, [
        new Map([
          [1, new Set(['a'])],
          ['1', new Map()],
        ]),
        new Set([1n, null]),
      ]),
    want: true,
  },
  {
    rule: 'bigint, -0, NaN and infinities survive a shuffle',
    isOwnRule: true,
    run: (sc) => survives(sc, [2n ** 100n, -1n, -0, [-0], NaN, Infinity, -Infinity, 2 ** 53, 5e-324]),
    want: true,
  },
  {
    rule: 'lone surrogates survive a shuffle and stay distinct keys',
    isOwnRule: true,
    run: async (sc) => {
      const strings = ['\ud800', '\udc00', '\ufffd', 'a\ud83d', '\0'];
      return [await survives(sc, strings), await sc.parallelize(strings, 2).distinct(1).count()];
    },
    want: [true, 5],
  },
  {
    rule: 'a mutating map leaves the source array and later runs alone',
    isOwnRule: true,
    run: async (sc) => {
      const source = [{ n: 1 }, { n: 2 }],
        r = sc.parallelize(source, 2).map((o) => ++o.n);
      return [await r.collect(), await r.collect(), source];
    },
    want: [
      [2, 3],
      [2, 3],
      [{ n: 1 }, { n: 2 }],
    ],
  },
  {
    rule: 'a mutating map leaves every cache alone',
    isOwnRule: true,
    run: async (sc) => {
      const out = [];
      for (const level of [StorageLevel.MEMORY_ONLY, StorageLevel.DISK_ONLY]) {
        const r = sc
            .parallelize([1, 2], 2)
            .map((n) => [n])
            .persist(level),
          bumped = r.map((a) => ++a[0]);
        out.push([await bumped.collect(), await bumped.collect(), await r.collect()]);
      }
      return out;
    },
    want: [
      [
        [2, 3],
        [2, 3],
        [[1], [2]],
      ],
      [
        [2, 3],
        [2, 3],
        [[1], [2]],
      ],
    ],
  },
  {
    rule: 'a mutating map leaves shuffle output alone',
    isOwnRule: true,
    run: async (sc) => {
      const r = sc
        .parallelize([['k', [1]]], 1)
        .partitionBy(new HashPartitioner(2))
        .map(([, a]) => ++a[0]);
      return [await r.collect(), await r.collect()];
    },
    want: [[2], [2]],
  },
  {
    rule: 'callbacks get the record alone',
    isOwnRule: true,
    run: async (sc) => [
      await sc.parallelize(['10', '10', '10'], 1).map(parseInt).collect(),
      await sc
        .parallelize([7], 1)
        .flatMap((...args) => [args.length])
        .collect(),
    ],
    want: [[10, 10, 10], [1]],
  },
  {
    rule: 'undefined is a record like any other',
    isOwnRule: true,
    run: async (sc) => {
      const r = sc.parallelize([undefined, undefined], 3);
      return [
        await r.count(),
        await r.isEmpty(),
        (await r.take(5)).length,
        typeof (await r.first()),
        typeof (await r.reduce((a) => a)),
        await r.zip(r).count(),
      ];
    },
    want: [2, false, 2, 'undefined', 'undefined', 2],
  },
];
