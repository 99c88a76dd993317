/** Workloads that the engine was not tuned on. Keep it that way: profile the others. */
import type { SparkContext } from 'firesteel';
import type { Job } from './jobs.ts';
import { table } from './more-jobs.ts';
import { PARTITIONS, type Workload } from './protocol.ts';

interface Order {
  month: string;
  items: { sku: string; cents: number }[];
}

type Follower = [word: string, count: number];

function shortages({ sc, data }: Job): Promise<unknown[]> {
  return table(sc, data)
    .map(([depot, sku, kind, units]) => [{ depot, sku }, kind === 'in' ? Number(units) : -Number(units)])
    .foldByKey(0, (a, b) => a + b, PARTITIONS)
    .filter(([, stock]) => stock < -100)
    .collect();
}

function followers({ sc, data }: Job): Promise<unknown[]> {
  return sc
    .textFile(data, PARTITIONS)
    .flatMap((line) => {
      const words = line.split(' ');
      return words.slice(1).map((word, i): [string, number] => [`${words[i]} ${word}`, 1]);
    })
    .reduceByKey((a, b) => a + b, PARTITIONS)
    .map(([bigram, count]): [string, Follower] => {
      const [first, second] = bigram.split(' ');
      return [first, [second, count]];
    })
    .reduceByKey((a, b) => (a[1] > b[1] || (a[1] === b[1] && a[0] < b[0]) ? a : b), PARTITIONS)
    .collect();
}

function revenue({ sc, data }: Job): Promise<unknown[]> {
  const categories = table(sc, `${data}/products`).map((f) => [f[0], f[1]]);
  return sc
    .textFile(`${data}/orders`, PARTITIONS)
    .map((line): Order => JSON.parse(line))
    .flatMap(({ month, items }) => items.map(({ sku, cents }) => [sku, { month, cents }] as const))
    .join(categories, PARTITIONS)
    .map(([, [{ month, cents }, category]]) => [[category, month], cents])
    .reduceByKey((a, b) => a + b, PARTITIONS)
    .collect();
}

async function reposts({ sc, data, out }: Job): Promise<unknown[]> {
  await table(sc, data)
    .map(([id, text]) => [text.toLowerCase().replaceAll(/[!?.]/g, ''), Number(id)])
    .reduceByKey((a, b) => Math.min(a, b), PARTITIONS)
    .sortBy(([, id]) => id, true, PARTITIONS)
    .map(([text, id]) => `${id},${text}`)
    .saveAsTextFile(out);
  return [];
}

export const heldOut: Record<string, Workload<{ sc: SparkContext }>> = { shortages, followers, revenue, reposts };
