import { bag, entries, fails, left, seq, type Case } from './tools.ts';

export const actions: Case[] = [
  {
    rule: 'count and isEmpty',
    run: async (sc) => [
      await sc.parallelize(seq(1, 7), 3).count(),
      await sc.parallelize([], 3).count(),
      await sc.parallelize([], 3).isEmpty(),
      await sc.parallelize([null], 4).isEmpty(),
    ],
    want: [7, 0, true, false],
  },
  {
    rule: 'reduce skips empty partitions',
    run: (sc) => sc.parallelize([3, 4, 5], 8).reduce((a, b) => a * b),
    want: 60,
  },
  {
    rule: 'reduce of nothing fails',
    run: async (sc) => [
      await fails(() => sc.parallelize([], 2).reduce((a, b) => a + b)),
      await fails(() => sc.emptyRDD().reduce((a, b) => a + b)),
    ],
    want: [true, true],
  },
  {
    rule: 'fold applies zero per partition and once more',
    run: async (sc) => [
      await sc.parallelize([1, 2, 3], 4).fold(10, (a, b) => a + b),
      await sc.emptyRDD().fold(10, (a, b) => a + b),
    ],
    want: [56, 10],
  },
  {
    rule: 'aggregate to another type',
    run: (sc) =>
      sc.parallelize(seq(1, 10), 3).aggregate(
        [0, 0],
        ([s, n], x) => [s + x, n + 1],
        (a, b) => [a[0] + b[0], a[1] + b[1]],
      ),
    want: [55, 10],
  },
  {
    rule: 'aggregate copies a mutable zero',
    run: async (sc) => {
      const zero = [];
      const out = await sc.parallelize(seq(1, 5), 3).aggregate(
        zero,
        (a, x) => (a.push(x), a),
        (a, b) => (a.push(...b), a),
      );
      return [bag(out), zero];
    },
    want: [[1, 2, 3, 4, 5], []],
  },
  {
    rule: 'treeReduce at several depths',
    run: async (sc) => {
      const r = sc.parallelize(seq(1, 100), 20),
        add = (a, b) => a + b;
      return [await r.treeReduce(add), await r.treeReduce(add, 1), await r.treeReduce(add, 4)];
    },
    want: [5050, 5050, 5050],
  },
  {
    rule: 'treeReduce of nothing or with depth zero fails',
    run: async (sc) => [
      await fails(() => sc.parallelize([], 3).treeReduce((a, b) => a + b)),
      await fails(() => sc.parallelize([1], 3).treeReduce((a, b) => a + b, 0)),
    ],
    want: [true, true],
  },
  {
    rule: 'treeAggregate',
    run: async (sc) => {
      const r = sc.parallelize(seq(1, 50), 16),
        squares = (a, x) => a + x * x,
        add = (a, b) => a + b;
      return [
        await r.treeAggregate(0, squares, add),
        await r.treeAggregate(0, squares, add, 3, true),
        await sc.emptyRDD().treeAggregate(7, squares, add),
      ];
    },
    want: [42925, 42925, 7],
  },
  {
    rule: 'take',
    run: async (sc) => {
      const r = sc.parallelize(seq(1, 6), 4);
      return [await r.take(0), await r.take(1), await r.take(4), await r.take(99)];
    },
    want: [[], [1], [1, 2, 3, 4], [1, 2, 3, 4, 5, 6]],
  },
  {
    rule: 'take stops at the first partition that suffices',
    run: (sc) =>
      sc
        .parallelize(seq(1, 8), 4)
        .map((x) => {
          if (x > 2) throw new Error('too far');
          return x;
        })
        .take(2),
    want: [1, 2],
  },
  {
    rule: 'first passes over empty partitions and fails on nothing',
    run: async (sc) => [
      await sc
        .parallelize(seq(1, 30), 30)
        .filter((x) => x > 27)
        .first(),
      await sc.parallelize([null], 2).first(),
      await fails(() => sc.parallelize([], 2).first()),
    ],
    want: [28, null, true],
  },
  {
    rule: 'top and takeOrdered with a comparator',
    run: async (sc) => {
      const r = sc.parallelize(['ccc', 'z', 'aaaa', 'bb'], 2),
        byLength = (a, b) => a.length - b.length;
      return [await r.top(2, byLength), await r.takeOrdered(2, byLength)];
    },
    want: [
      ['aaaa', 'ccc'],
      ['z', 'bb'],
    ],
  },
  {
    rule: 'max and min of numbers, strings and tuples',
    run: async (sc) => {
      const n = sc.parallelize([9, -20, 100], 5),
        s = sc.parallelize(['b', 'Z', 'ab'], 2);
      return [await n.max(), await n.min(), await s.max(), await s.min(), await left(sc).max(), await left(sc).min()];
    },
    want: [100, -20, 'b', 'Z', ['c', 4], ['a', 1]],
  },
  {
    rule: 'max and min with a comparator, and of nothing',
    run: async (sc) => {
      const r = sc.parallelize([3, -7, 5], 2),
        byAbs = (a, b) => Math.abs(a) - Math.abs(b);
      return [
        await r.max(byAbs),
        await r.min(byAbs),
        await fails(() => sc.parallelize([], 2).max()),
        await fails(() => sc.parallelize([], 2).min()),
      ];
    },
    want: [-7, 3, true, true],
  },
  {
    rule: 'toLocalIterator',
    run: (sc) => Array.fromAsync(sc.parallelize(seq(1, 5), 7).toLocalIterator()),
    want: [1, 2, 3, 4, 5],
  },
  {
    rule: 'toLocalIterator computes a partition at a time',
    run: async (sc) => {
      const r = sc.parallelize([1, 2, 3], 3).map((x) => {
        if (x === 3) throw new Error('too far');
        return x;
      });
      for await (const x of r.toLocalIterator()) return x;
    },
    want: 1,
  },
  {
    rule: 'foreach and foreachPartition',
    run: async (sc) => {
      const sum = sc.accumulator(0),
        calls = sc.accumulator(0),
        r = sc.parallelize([1, 2, 3], 5);
      await r.foreach((x) => sum.add(x));
      await r.foreachPartition(() => calls.add(1));
      return [sum.value, calls.value];
    },
    want: [6, 5],
  },
  {
    rule: 'countApprox and countByValueApprox are exact given time',
    run: async (sc) => {
      const r = sc.parallelize(['a', 'b', 'a'], 2);
      const n = await (await r.countApprox(20000)).getFinalValue(),
        by = await (await r.countByValueApprox(20000)).getFinalValue();
      return [n.mean, n.low, n.high, n.confidence, bag(entries(by).map(([k, v]) => [k, v.mean]))];
    },
    want: [
      3,
      3,
      3,
      1,
      [
        ['a', 2],
        ['b', 1],
      ],
    ],
  },
  {
    rule: 'countApproxDistinct is close',
    run: async (sc) => {
      const n = await sc
        .range(0, 20000, 1, 4)
        .map((x) => x % 5000)
        .countApproxDistinct(0.02);
      return [Math.abs(n - 5000) < 500, await sc.parallelize([], 2).countApproxDistinct()];
    },
    want: [true, 0],
  },
  {
    rule: 'a task error rejects with its message and the context lives on',
    run: async (sc) => {
      const r = sc.parallelize([1, 2], 2);
      const error = await r
        .map(() => {
          throw new Error('boom 42');
        })
        .collect()
        .catch((e) => e);
      return [error.message.includes('boom 42'), await r.count()];
    },
    want: [true, 2],
  },
];
