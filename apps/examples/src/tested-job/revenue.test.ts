// An application's own test of a job. It needs no vitest settings.
import { SparkContext } from 'firesteel';
import { afterAll, expect, test } from 'vitest';
import { revenueByCountry } from './revenue.ts';

const sc = await SparkContext.create({ master: 'local[2]', conf: { 'spark.ui.enabled': false } });
afterAll(() => sc.stop());

const rates = new Map(Object.entries({ EUR: 1, USD: 0.5 }));

test('adds up the sales of each country, in euros', async () => {
  const sales = sc.parallelize([
    { country: 'FR', currency: 'EUR', amount: 10 },
    { country: 'US', currency: 'USD', amount: 8 },
    { country: 'FR', currency: 'USD', amount: 4 },
  ]);
  expect(Object.fromEntries(await revenueByCountry(sales, rates).collect())).toEqual({ FR: 12, US: 4 });
});

test('fails on a currency without a rate', async () => {
  const sales = sc.parallelize([{ country: 'JP', currency: 'JPY', amount: 100 }]);
  await expect(revenueByCountry(sales, rates).collect()).rejects.toMatchObject({
    cause: new RangeError('No rate for JPY'),
  });
});
