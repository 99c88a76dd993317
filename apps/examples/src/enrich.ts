// Adds to each order what a flaky HTTP service knows of its customer: node enrich.ts ORDERS.jsonl URL OUTPUT
import { setTimeout as sleep } from 'node:timers/promises';
import { SparkContext, TaskContext } from 'firesteel';

const [orders, service, output] = process.argv.slice(2);
// A task has one partition, so the service sees at most 2 × 4 requests at once, however many cores there are.
const [PARTITIONS, REQUESTS_PER_TASK, ATTEMPTS] = [2, 4, 6];

await using sc = await SparkContext.create({ appName: 'enrich' });
const retries = sc.longAccumulator('retries');

async function findCustomer(id: string): Promise<unknown> {
  const { signal } = TaskContext.get()!;
  for (let attempt = 1; ; attempt++) {
    try {
      const url = `${service}/customers/${encodeURIComponent(id)}`;
      const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(10_000)]) });
      const body = await response.text();
      if (response.status === 404) return null;
      if (!response.ok) throw new Error(`${url} answered ${response.status}`);
      return JSON.parse(body);
    } catch (error) {
      if (attempt === ATTEMPTS) throw error;
      retries.add(1);
      await sleep(Math.random() * 20 * 2 ** attempt, undefined, { signal });
    }
  }
}

await sc
  .jsonFile<{ customerId: string }>(orders)
  .coalesce(PARTITIONS)
  .mapAsync(async (order) => ({ ...order, customer: await findCustomer(order.customerId) }), {
    concurrency: REQUESTS_PER_TASK,
  })
  .saveAsJsonFile(output);

console.log(`Saved ${output}. Retries: ${retries.value}`);
