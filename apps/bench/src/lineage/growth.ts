// How the time of a deep lineage grows with its depth: node apps/bench/src/lineage/growth.ts
import { SparkContext, type RDD } from 'firesteel';

type Pairs = RDD<[number, number]>;

await using sc = await SparkContext.create({ master: 'local[2]' });

const shuffled = (rdd: Pairs): Pairs => rdd.map(([key, n]) => [n % 7, key + 1]).reduceByKey((a, b) => a + b);

const shapes: { name: string; depth: number; step: (rdd: Pairs, start: Pairs) => Pairs; actsEachStep?: true }[] = [
  { name: 'maps', depth: 10_000, step: (rdd) => rdd.map(([key, n]) => [key, n + 1]) },
  { name: 'nested unions', depth: 30, step: (rdd, start) => rdd.union(start) },
  { name: 'nested zips', depth: 30, step: (rdd) => rdd.zip(rdd).map(([a, b]) => [a[0], b[1] + 1]) },
  { name: 'shuffles in one job', depth: 1000, step: shuffled },
  { name: 'shuffles, a job each', depth: 1000, step: shuffled, actsEachStep: true },
];

async function time({ step, actsEachStep }: (typeof shapes)[number], depth: number): Promise<number> {
  const began = performance.now();
  const start = sc.range(0, 100, 1, 2).keyBy((n) => n);
  let rdd = start;
  for (let i = 0; i < depth; i++) {
    rdd = step(rdd, start);
    if (actsEachStep) await rdd.count();
  }
  await rdd.count();
  return performance.now() - began;
}

for (const shape of shapes) {
  await time(shape, shape.depth / 2);
  const figures = [];
  for (const depth of [shape.depth / 2, shape.depth, shape.depth * 2]) {
    figures.push(`${depth}: ${(await time(shape, depth)).toFixed(0)} ms`.padEnd(18));
  }
  console.log(shape.name.padEnd(22), ...figures);
}
