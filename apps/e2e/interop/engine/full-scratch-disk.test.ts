import { readdirSync } from 'node:fs';
import { SparkContext } from 'firesteel';
import { expect, test } from 'vitest';
import { smallDisk } from '../../testing/small-disk.ts';

test('a full scratch disk fails the job with advice, and the context goes on', async () => {
  const { path } = smallDisk();
  {
    await using sc = await SparkContext.create({ master: 'local[2]', conf: { 'spark.local.dir': path } });
    const pairs = (count: number) => sc.range(0, count, 1, 2).map((n): [number, string] => [n, 'y'.repeat(200)]);
    await expect(pairs(200_000).groupByKey().count()).rejects.toThrow(/is full.*spark\.local\.dir/s);
    await expect.poll(() => pairs(1000).groupByKey().count(), { timeout: 20_000 }).toBe(1000);
  }
  expect(readdirSync(path)).toEqual([]);
});
