// The centres of K clusters, from lines of numbers: node k-means.ts POINTS.txt K
import { SparkContext } from 'firesteel';

type Point = number[];

const [file, k] = process.argv.slice(2);
const MOST_ROUNDS = 100;

const squaredDistance = (a: Point, b: Point): number => a.reduce((sum, x, i) => sum + (x - b[i]) ** 2, 0);

function nearest(point: Point, centres: Point[]): { index: number; distance: number } {
  const distances = centres.map((centre) => squaredDistance(point, centre));
  const distance = Math.min(...distances);
  return { index: distances.indexOf(distance), distance };
}

await using sc = await SparkContext.create({ appName: 'k-means' });
const points = sc
  .textFile(file)
  .filter((line) => line.trim() !== '')
  .map((line) =>
    line
      .trim()
      .split(/[\s,]+/)
      .map(Number),
  )
  .cache();

// Each first centre is the point farthest from those before it.
let centres = [await points.first()];
while (centres.length < Number(k)) {
  const spread = points.map((point) => ({ point, distance: nearest(point, centres).distance }));
  centres.push((await spread.max((a, b) => a.distance - b.distance)).point);
}

for (let round = 0, moved = true; moved && round < MOST_ROUNDS; round++) {
  const means = await points
    .map((point) => [nearest(point, centres).index, { sum: point, count: 1 }])
    .reduceByKey((a, b) => ({ sum: a.sum.map((x, i) => x + b.sum[i]), count: a.count + b.count }))
    .mapValues(({ sum, count }) => sum.map((x) => x / count))
    .collectAsMap();
  moved = means.entries().some(([index, mean]) => squaredDistance(mean, centres[index]) > 1e-12);
  centres = centres.map((centre, index) => means.get(index) ?? centre);
}

for (const centre of centres) console.log(centre.map((x) => x.toFixed(3)).join(' '));
