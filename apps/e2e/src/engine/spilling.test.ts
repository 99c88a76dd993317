import { SparkContext, type RDD } from 'firesteel';
import { afterAll, beforeAll, expect, test } from 'vitest';

const RECORDS = 200_000;
const KEYS = 50_000;
const FILLER = 'y'.repeat(200);

let sc: SparkContext;
let spilledBytes = 0;
beforeAll(async () => {
  sc = await SparkContext.create({
    master: 'local[1]',
    conf: { 'spark.executor.memory': '128m', 'spark.ui.enabled': 'false' },
  });
  sc.addListener({ onTaskEnd: ({ metrics }) => void (spilledBytes += metrics?.diskBytesSpilled ?? 0) });
});
afterAll(() => sc.stop());

const keyOf = (n: number) => (n * 7919) % KEYS;
const pairs = () => sc.range(0, RECORDS, 1, 3).map((n): [number, [number, string]] => [keyOf(n), [n, FILLER]]);
const numbers = Array.from({ length: RECORDS }, (_, n) => n);
const byKey = Map.groupBy(numbers, keyOf);

/** The records, which must have been spilled on their way. */
async function spilled<T>(rdd: RDD<T>) {
  const before = spilledBytes;
  const records = await rdd.collect();
  await expect.poll(() => spilledBytes).toBeGreaterThan(before);
  return records;
}

/** `toEqual` takes seconds over this many records. */
const expectSame = (got: Iterable<unknown>, want: Iterable<unknown>) =>
  expect([...got].map(String).sort().join('\n') === [...want].map(String).sort().join('\n')).toBe(true);

test("groupByKey keeps each key's values, in order of arrival", async () => {
  const groups = pairs().groupByKey(1);
  expectSame(await spilled(groups.mapValues((values) => values.map(([n]) => n))), byKey);
});

test('cogroup keeps the sides apart', async () => {
  const odd = sc.range(1, KEYS, 2).map((key): [number, number] => [key, -key]);
  const got = pairs()
    .cogroup(odd, 1)
    .mapValues(([left, right]) => `${left.map(([n]) => n).join()}|${right.join()}`);
  expectSame(
    await spilled(got),
    byKey.entries().map(([key, values]) => `${key},${values.join()}|${key % 2 ? -key : ''}`),
  );
});

test('reduceByKey merges totals that fill the heap', async () => {
  const lists = sc.range(0, RECORDS, 1, 3).map((n): [number, number[]] => [keyOf(n), new Array(200).fill(n)]);
  const sums = lists.reduceByKey((a, b) => a.map((x, i) => x + b[i]), 1).mapValues((total) => total[199]);
  expectSame(
    await spilled(sums),
    byKey.entries().map(([key, values]) => [key, values.reduce((a, b) => a + b, 0)]),
  );
});

test('totals that only take their full size when they are read do not fill the heap', async () => {
  const padded = sc.range(0, 4000, 1, 1).map((n): [number, string] => [n, `${n}`.padEnd(20_000, '.')]);
  const totals = padded.reduceByKey((a, b) => a + b, 1).mapValues((text) => text.padEnd(40_000, '!'));
  expect(
    await totals
      .reduceByKey((a, b) => a + b)
      .values()
      .map((text) => text.indexOf('!'))
      .sum(),
  ).toBe(80_000_000);
});

test('values of a megabyte each are combined and grouped', async () => {
  const large = sc.range(0, 100, 1, 1).map((n): [number, number[]] => [n % 50, new Array(125_000).fill(n + 0.5)]);
  const lasts = large.reduceByKey((a, b) => a.map((x, i) => x + b[i]), 1).map(([, total]) => total.at(-1)!);
  expect(await lasts.sum()).toBe(5000);
  expect(
    await large
      .groupByKey(1)
      .map(([, [a, b]]) => a[0] + b[0])
      .sum(),
  ).toBe(5000);
});

test('distinct finds twins that were spilled apart', async () => {
  const texts = sc.range(0, RECORDS * 2, 1, 3).map((n) => `${n % RECORDS}${FILLER}`);
  expectSame(await spilled(texts.distinct(1).map((text) => Number.parseInt(text))), numbers);
});

test.for([
  { order: 'the default order', sort: () => pairs().sortByKey(true, 1) },
  { order: "the user's order", sort: () => pairs().sortByKey(true, 1, (a, b) => a - b) },
])('a sort by $order merges its runs, and keeps ties in order', async ({ sort }) => {
  const got = await spilled(sort().map(([, [n]]) => n));
  expect(got.join() === numbers.toSorted((a, b) => keyOf(a) - keyOf(b)).join()).toBe(true);
});

test('a full outer join of two large sides keeps every record', async () => {
  const side = (from: number) => sc.range(from, from + RECORDS).map((n): [number, string] => [n, `${n}${FILLER}`]);
  const joined = side(0).fullOuterJoin(side(1000), 1);
  const got = await spilled(joined.mapValues((sides) => sides.map((text) => text && Number.parseInt(text))));
  expectSame(
    got,
    Array.from({ length: RECORDS + 1000 }, (_, n) => [n, n < RECORDS ? n : null, n >= 1000 ? n : null]),
  );
});

test('a hot key in a join streams', async () => {
  const hot = sc.range(0, RECORDS).map((n): [string, [number, string]] => ['hot', [n, FILLER]]);
  const larger = sc.range(0, RECORDS * 2).map((n): [string, string] => [n < 2 ? 'hot' : `${n}`, FILLER]);
  expectSame(await spilled(larger.join(hot, 1).map(([, [, [n]]]) => n)), [...numbers, ...numbers]);
});

test('a group that cannot fit says what to do instead', async () => {
  const huge = sc.range(0, 1_000_000).map((n): [string, string] => ['all', `${n}${FILLER}`]);
  await expect(huge.groupByKey(1).count()).rejects.toThrow(/key 'all'.*reduceByKey.*spark\.executor\.memory/s);
});

test('a cache larger than its room is evicted and computed again', async () => {
  const cached = sc
    .range(0, RECORDS * 2, 1, 8)
    .map((n): [number, string] => [n, FILLER])
    .cache();
  expect(await cached.keys().sum()).toBe(79_999_800_000);
  const [{ numCachedPartitions }] = await sc.getRDDStorageInfo();
  expect(numCachedPartitions).toBeOneOf([1, 2, 3, 4, 5, 6, 7]);
  expect(await cached.keys().sum()).toBe(79_999_800_000);
});
