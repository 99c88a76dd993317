// A job whose logic is a function from RDDs to an RDD, so that a test can call it: node revenue.ts SALES.jsonl
import { SparkContext, type RDD } from 'firesteel';

export interface Sale {
  country: string;
  currency: string;
  amount: number;
}

export function revenueByCountry(sales: RDD<Sale>, rates: Map<string, number>): RDD<[string, number]> {
  return sales
    .map(({ country, currency, amount }) => {
      const rate = rates.get(currency);
      if (rate === undefined) throw new RangeError(`No rate for ${currency}`);
      return [country, amount * rate];
    })
    .reduceByKey((a, b) => a + b);
}

if (import.meta.main) {
  await using sc = await SparkContext.create({ appName: 'revenue' });
  const rates = new Map(Object.entries({ EUR: 1, USD: 0.9 }));
  console.log(await revenueByCountry(sc.jsonFile<Sale>(process.argv[2]), rates).collectAsMap());
}
