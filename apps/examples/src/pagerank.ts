// The ten pages of highest rank, from lines of `FROM TO`: node pagerank.ts LINKS.txt [ROUNDS]
import { HashPartitioner, SparkContext } from 'firesteel';

const [file, rounds = '20'] = process.argv.slice(2);
const DAMPING = 0.85;

await using sc = await SparkContext.create({ appName: 'pagerank' });
// With one partitioner throughout, a round shuffles only the shares, and never the links.
const partitioner = new HashPartitioner(sc.defaultParallelism);
const links = sc
  .textFile(file)
  .filter((line) => /^[^#\s]/.test(line))
  .map((line) => line.split(/\s+/))
  .flatMap(([from, to]) => [
    [from, [to]],
    [to, []],
  ])
  .groupByKey(partitioner)
  .mapValues((targets) => [...new Set(targets.flat())])
  .cache();
const pages = await links.count();

let ranks = links.mapValues(() => 1 / pages);
for (let round = 0; round < Number(rounds); round++) {
  const received = links
    .join(ranks)
    .flatMap(([page, [targets, rank]]) => [
      [page, 0],
      ...targets.map((target): [string, number] => [target, (DAMPING * rank) / targets.length]),
    ])
    .reduceByKey((a, b) => a + b, partitioner);
  // What no link passed on, from damping and from pages without links, is spread evenly.
  const rest = (1 - (await received.values().sum())) / pages;
  ranks = received.mapValues((rank) => rank + rest);
}

for (const [page, rank] of await ranks.top(10, ([, a], [, b]) => a - b)) console.log(rank.toFixed(6), page);
