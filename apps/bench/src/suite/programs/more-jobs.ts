/** Workloads with other shapes of record than those of jobs.ts. */
import { HashPartitioner, type RDD, type SparkContext } from 'firesteel';
import type { Totals } from './common.ts';
import type { Job } from './jobs.ts';
import { PARTITIONS, type Workload } from './protocol.ts';

interface Click {
  user: string;
  at: number;
  page: string;
}

interface Account {
  id: string;
  version: number;
  deleted: boolean;
  address: { country: string; city: string };
  plans: string[];
}

interface Score {
  player: string;
  points: number;
}

type Edge = [from: number, to: number];

class Spread {
  count = 0;
  sum = 0;
  squares = 0;

  add(value: number): this {
    return this.merge({ count: 1, sum: value, squares: value * value });
  }

  merge(other: Pick<Spread, 'count' | 'sum' | 'squares'>): this {
    this.count += other.count;
    this.sum += other.sum;
    this.squares += other.squares;
    return this;
  }

  isOutlier(value: number): boolean {
    const mean = this.sum / this.count;
    return (value - mean) * (value - mean) > 9 * (this.squares / this.count - mean * mean);
  }
}

const SESSION_GAP_SECONDS = 1800;
const ROUNDS = 5;
const REQUEST = /^\S+ - (?<user>\S+) \[(?<day>\d+)\/\w+\/\d+\] "\w+ \S+" (?<status>\d+)$/;

export const table = (sc: SparkContext, path: string): RDD<string[]> =>
  sc.textFile(path, PARTITIONS).map((line) => line.split(','));

function index({ sc, data }: Job): Promise<unknown[]> {
  return sc
    .textFile(data, PARTITIONS)
    .flatMap((line) => {
      const [id, text] = line.split('\t');
      const document = Number(id);
      return [...new Set(text.split(' '))].map((word): [string, number] => [word, document]);
    })
    .groupByKey(PARTITIONS)
    .mapValues((documents) => [documents.length, documents.reduce((a, b) => Math.min(a, b))])
    .collect();
}

function sessions({ sc, data }: Job): Promise<unknown[]> {
  return sc
    .textFile(data, PARTITIONS)
    .map((line): Click => JSON.parse(line))
    .keyBy((click) => click.user)
    .groupByKey(PARTITIONS)
    .flatMap(([, unordered]) => {
      const clicks = unordered.toSorted((a, b) => a.at - b.at || (a.page < b.page ? -1 : 1));
      return clicks.filter((click, i) => i === 0 || click.at - clicks[i - 1].at > SESSION_GAP_SECONDS);
    })
    .map((landing) => [landing.page, 1])
    .reduceByKey((a, b) => a + b, PARTITIONS)
    .collect();
}

function reconcile({ sc, data }: Job): Promise<unknown[]> {
  const invoices = table(sc, `${data}/invoices`).map((f) => [f[0], { cents: Number(f[1]), branch: f[2] }]);
  const payments = table(sc, `${data}/payments`).map((f) => [f[0], Number(f[1])]);
  return invoices
    .cogroup(payments, PARTITIONS)
    .map(([, [[invoice], paid]]) => {
      const owed = (invoice?.cents ?? 0) - paid.reduce((a, b) => a + b, 0);
      return [[invoice?.branch ?? 'none', Math.sign(owed)], owed];
    })
    .aggregateByKey<Totals>(
      [0, 0],
      ([count, sum], owed) => [count + 1, sum + owed],
      (a, b) => [a[0] + b[0], a[1] + b[1]],
      PARTITIONS,
    )
    .collect();
}

async function ranking({ sc, data }: Job): Promise<unknown[]> {
  const products = table(sc, `${data}/products`).map((f) => [f[0], { maker: f[1], price: Number(f[2]) }]);
  const catalogue = sc.broadcast(new Map(await products.collect()));
  const best = await table(sc, `${data}/sales`)
    .map((f) => {
      const { maker, price } = catalogue.value.get(f[0])!;
      return [[maker, Number(f[1])], price * Number(f[2])];
    })
    .reduceByKey((a, b) => a + b, PARTITIONS)
    .sortBy(([[maker, day], revenue]) => [-revenue, maker, day], true, PARTITIONS)
    .zipWithIndex()
    .filter(([, place]) => place % 100 === 0)
    .collect();
  await catalogue.destroy();
  return best;
}

async function triangles({ sc, data }: Job): Promise<unknown[]> {
  const edges = table(sc, data)
    .map((f): Edge => [Number(f[0]), Number(f[1])])
    .distinct(PARTITIONS)
    .cache();
  const wedges = edges
    .groupByKey(PARTITIONS)
    .flatMap(([corner, ends]) =>
      ends.flatMap((a) => ends.filter((b) => a < b).map((b): [Edge, number] => [[a, b], corner])),
    );
  const counts = await wedges
    .join(
      edges.map((edge) => [edge, true]),
      PARTITIONS,
    )
    .map(([, [corner]]) => [corner % 1000, 1])
    .reduceByKey((a, b) => a + b, PARTITIONS)
    .collect();
  await edges.unpersist();
  return counts;
}

function baskets({ sc, data }: Job): Promise<unknown[]> {
  return table(sc, data)
    .flatMap((basket) => {
      const items = [...new Set(basket)].sort();
      return items.flatMap((a, i) => items.slice(i + 1).map((b): [[string, string], number] => [[a, b], 1]));
    })
    .reduceByKey((a, b) => a + b, PARTITIONS)
    .map(([[a, b], count]) => [-count, a, b])
    .takeOrdered(1000);
}

function snapshot({ sc, data }: Job): Promise<unknown[]> {
  return sc
    .textFile(data, PARTITIONS)
    .map((line): Account => JSON.parse(line))
    .keyBy((account) => account.id)
    .reduceByKey((a, b) => (a.version > b.version ? a : b), PARTITIONS)
    .values()
    .filter((account) => !account.deleted)
    .flatMap(({ address, plans }) => plans.map((plan): [string, number] => [`${address.country}/${plan}`, 1]))
    .reduceByKey((a, b) => a + b, PARTITIONS)
    .collect();
}

async function outliers({ sc, data }: Job): Promise<unknown[]> {
  const readings = table(sc, data)
    .map((f): [string, number] => [f[0], Number(f[2])])
    .cache();
  const spreads = readings.aggregateByKey(
    new Spread(),
    (spread, value) => spread.add(value),
    (a, b) => a.merge(b),
    PARTITIONS,
  );
  const byMeter = sc.broadcast(new Map(await spreads.collect()));
  const found = await readings.filter(([meter, value]) => byMeter.value.get(meter)!.isOutlier(value)).collect();
  await Promise.all([readings.unpersist(), byMeter.destroy()]);
  return found;
}

async function components({ sc, data }: Job): Promise<unknown[]> {
  const partitioner = new HashPartitioner(PARTITIONS);
  const links = table(sc, data)
    .flatMap(([a, b]): [string, string][] => [
      [a, b],
      [b, a],
    ])
    .partitionBy(partitioner)
    .cache();
  let labels = links.reduceByKey((a, b) => (a < b ? a : b), partitioner);
  for (let round = 0; round < ROUNDS; round++) {
    labels = links
      .join(labels)
      .values()
      .union(labels)
      .reduceByKey((a, b) => (a < b ? a : b), partitioner);
  }
  const sizes = await labels
    .map(([, label]) => [label, 1])
    .reduceByKey((a, b) => a + b, PARTITIONS)
    .collect();
  await links.unpersist();
  return sizes;
}

function embeddings({ sc, data }: Job): Promise<unknown[]> {
  return table(sc, data)
    .map(([topic, vector]) => [topic, new Float32Array(vector.split(' ').map(Number))])
    .reduceByKey((a, b) => a.map((x, d) => x + b[d]), PARTITIONS)
    .mapValues((sum) => sum.reduce((most, x) => Math.max(most, x)))
    .collect();
}

async function churn({ sc, data }: Job): Promise<unknown[]> {
  const visits = sc
    .textFile(data, PARTITIONS)
    .map((line) => REQUEST.exec(line)!.groups!)
    .filter(({ status }) => status === '200')
    .map(({ user, day }) => ({ user, isEarly: Number(day) <= 14 }))
    .cache();
  const users = (early: boolean): RDD<string> =>
    visits
      .filter(({ isEarly }) => isEarly === early)
      .map(({ user }) => user)
      .distinct(PARTITIONS);
  const [early, late] = [users(true), users(false)];
  const counts = [await early.subtract(late, PARTITIONS).count(), await early.intersection(late, PARTITIONS).count()];
  await visits.unpersist();
  return [counts];
}

const bestThree = (scores: Score[]): Score[] => scores.sort((a, b) => b.points - a.points).slice(0, 3);

async function podiums({ sc, data, out }: Job): Promise<unknown[]> {
  const titles = table(sc, `${data}/levels`).map((f) => [Number(f[0]), f[1]]);
  await table(sc, `${data}/scores`)
    .map((f) => [Number(f[0]), { player: f[1], points: Number(f[2]) }])
    .aggregateByKey<Score[]>(
      [],
      (best, score) => bestThree([...best, score]),
      (a, b) => bestThree([...a, ...b]),
      PARTITIONS,
    )
    .leftOuterJoin(titles, PARTITIONS)
    .sortByKey(true, PARTITIONS)
    .map(([level, [best, title]]) => `${level}\t${title ?? 'untitled'}\t${best.map(({ player }) => player).join()}`)
    .saveAsTextFile(out);
  return [];
}

export const moreWorkloads: Record<string, Workload<{ sc: SparkContext }>> = {
  index,
  sessions,
  reconcile,
  ranking,
  triangles,
  baskets,
  snapshot,
  outliers,
  components,
  embeddings,
  churn,
  podiums,
};
