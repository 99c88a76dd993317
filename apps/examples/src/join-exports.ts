// Each customer's spending, from the CSV exports of two systems: node join-exports.ts CUSTOMERS.csv ORDERS.csv OUTPUT
import { SparkContext } from 'firesteel';

const [customersFile, ordersFile, output] = process.argv.slice(2);

await using sc = await SparkContext.create({ appName: 'join-exports' });
// Cells stay text unless a schema types them, so the id 007 keeps its zeros. Its names match in any letter case.
const names = sc.csvFile(customersFile).map(({ id, name }) => [id, name]);
const spending = sc
  .csvFile<{ customer: string; total: number }>(ordersFile, { schema: { customer: 'string', total: 'number' } })
  .map(({ customer, total }) => [customer, { orders: 1, cents: Math.round(total * 100) }])
  .reduceByKey((a, b) => ({ orders: a.orders + b.orders, cents: a.cents + b.cents }));

await names
  .fullOuterJoin(spending)
  .map(([id, [name, spent]]) => ({
    id,
    name: name ?? '(unknown)',
    orders: spent?.orders ?? 0,
    total: (spent?.cents ?? 0) / 100,
  }))
  .sortBy(({ id }) => id, true, 1)
  .saveAsCsvFile(output);
