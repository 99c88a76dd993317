import { expect, test } from 'vitest';
import { sharedContext } from './testing/context.ts';

const sc = await sharedContext();

function repeat<T>(times: number, start: T, step: (last: T) => T): T {
  return Array.from({ length: times }).reduce<T>((last) => step(last), start);
}

test('10,000 chained maps finish', async () => {
  const last = repeat(10_000, sc.range(0, 4, 1, 2), (rdd) => rdd.map((n) => n + 1));
  expect(await last.collect()).toEqual([10_000, 10_001, 10_002, 10_003]);
  expect(await last.first()).toBe(10_000);
  expect((await last.toDebugString()).split('\n')).toHaveLength(10_001);
});

test('2,000 chained partition functions finish', async () => {
  const last = repeat(2000, sc.range(0, 2, 1, 1), (rdd) => rdd.mapPartitions((own) => own.map((n) => n + 1)));
  expect(await last.collect()).toEqual([2000, 2001]);
});

test('30 nested unions finish, also where each doubles the ways to the source', async () => {
  const one = sc.parallelize([1], 1);
  expect(await repeat(30, one, (rdd) => rdd.union(one)).count()).toBe(31);
  const larger = (a: number, b: number) => Math.max(a, b);
  const keyed = one.keyBy(String).reduceByKey(larger, 2);
  const doubled = repeat(30, keyed, (rdd) => rdd.union(rdd.mapValues((n) => n + 1)).reduceByKey(larger));
  expect(await doubled.collect()).toEqual([['1', 31]]);
});

test('30 nested zips of an RDD with itself finish', async () => {
  const last = repeat(30, sc.parallelize([1, 3], 2), (rdd) => rdd.zip(rdd).map(([a, b]) => a + b));
  expect(await last.collect()).toEqual([2 ** 30, 3 * 2 ** 30]);
});

test('a loop of 1,000 shuffles finishes, as one job or with an action in each round', async () => {
  const start = sc.range(0, 2, 1, 1).keyBy((n) => n);
  const round = (rdd: typeof start) => rdd.map(([key, n]) => [1 - key, n + 1]).reduceByKey((a, b) => a + b);
  const want = new Map([
    [0, 1000],
    [1, 1001],
  ]);
  expect(await repeat(1000, start, round).collectAsMap()).toEqual(want);
  let last = start;
  for (let i = 0; i < 1000; i++) await (last = round(last)).count();
  expect(await last.collectAsMap()).toEqual(want);
});
