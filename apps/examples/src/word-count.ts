// The most frequent words of some text files: node word-count.ts FILE...
import { SparkContext } from 'firesteel';

const paths = process.argv.slice(2);
if (paths.length === 0) throw new Error('Name the text files, folders or globs to count.');

await using sc = await SparkContext.create({ appName: 'word-count' });
const counts = sc
  .union(paths.map((path) => sc.textFile(path)))
  .flatMap((line) => line.toLowerCase().match(/\p{L}[\p{L}\p{M}]*(?:['’]\p{L}+)*/gu) ?? [])
  .map((word) => [word, 1])
  .reduceByKey((a, b) => a + b);

const [total, distinct] = [await counts.values().sum(), await counts.count()];
const top = await counts.takeOrdered(10, ([wordA, a], [wordB, b]) => b - a || wordA.localeCompare(wordB));

console.log(`${total} words, ${distinct} of them distinct. The most frequent:`);
for (const [word, count] of top) console.log(`${String(count).padStart(8)}  ${word}`);
