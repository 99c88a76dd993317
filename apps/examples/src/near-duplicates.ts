// Pairs of documents that are nearly the same, by MinHash: node near-duplicates.ts FOLDER
import { basename } from 'node:path';
import { xxh32 } from '@node-rs/xxhash';
import { SparkContext } from 'firesteel';

const [folder] = process.argv.slice(2);
const [BANDS, HASHES_PER_BAND, LEAST_SIMILARITY] = [20, 3, 0.7];

/** Every run of three words. */
function shingles(text: string): Set<string> {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  return new Set(words.slice(2).map((word, i) => `${words[i]} ${words[i + 1]} ${word}`));
}

/** Similar sets are likely to have a bucket in common, so only those are compared. */
function buckets(set: Set<string>): number[][] {
  const least = (seed: number): number =>
    set.values().reduce((min, item) => Math.min(min, xxh32(item, seed)), Infinity);
  return Array.from({ length: BANDS }, (_, band) => [
    band,
    ...Array.from({ length: HASHES_PER_BAND }, (_, i) => least(band * HASHES_PER_BAND + i)),
  ]);
}

await using sc = await SparkContext.create({ appName: 'near-duplicates' });
const documents = sc
  .wholeTextFiles(folder)
  .mapValues(shingles)
  .filter(([, set]) => set.size > 0)
  .cache();

const candidates = documents
  .flatMap(([path, set]) => buckets(set).map((bucket) => [bucket, path]))
  .groupByKey()
  .flatMap(([, paths]) => paths.flatMap((a) => paths.filter((b) => a < b).map((b) => [a, b])))
  .distinct();

const pairs = candidates
  .join(documents)
  .map(([a, [b, setA]]) => [b, { a, setA }])
  .join(documents)
  .map(([b, [{ a, setA }, setB]]) => ({ a, b, similarity: setA.intersection(setB).size / setA.union(setB).size }))
  .filter(({ similarity }) => similarity >= LEAST_SIMILARITY)
  .sortBy(({ a, b }) => [a, b]);

for await (const { a, b, similarity } of pairs.toLocalIterator()) {
  console.log(similarity.toFixed(2), basename(a), basename(b));
}
