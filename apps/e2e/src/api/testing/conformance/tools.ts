import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect, isDeepStrictEqual } from 'node:util';
import { HashPartitioner, type SparkContext } from 'firesteel';

/**
 * A program and its answer. The answer is what Apache Spark 4.1.2 gives for the same program in Scala. No case depends
 * on hash placement, a random stream, or the order of records after a shuffle that does not sort.
 */
export interface Case {
  rule: string;
  /** The answer is Firesteel's to choose, and was not taken from Spark. */
  isOwnRule?: true;
  /** `dir` is an empty folder. */
  run(sc: SparkContext, dir: string): unknown;
  want?: unknown;
  wantInAnyOrder?: unknown[];
}

export const seq = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);
export const left = (sc) =>
  sc.parallelize(
    [
      ['a', 1],
      ['b', 2],
      ['a', 3],
      ['c', 4],
    ],
    2,
  );
export const right = (sc) =>
  sc.parallelize(
    [
      ['a', 'x'],
      ['a', 'y'],
      ['b', 'z'],
      ['d', 'w'],
    ],
    3,
  );
export const modulo = (n) => ({ numPartitions: n, getPartition: (key) => key % n });
export const placed = (rdd) => rdd.partitioner !== null;
export const counts = (...rdds) => Array.fromAsync(rdds, (rdd) => rdd.getNumPartitions());

/** The array in the order of its elements' JSON text. */
export function bag(array) {
  if (!Array.isArray(array)) throw new Error(`expected an array, got ${inspect(array)}`);
  return array
    .map((x) => [JSON.stringify(x), x])
    .sort(([a], [b]) => (a < b ? -1 : +(a > b)))
    .map(([, x]) => x);
}

export function entries(map) {
  if (!(map instanceof Map)) throw new Error(`expected a Map, got ${inspect(map)}`);
  return [...map];
}

/** Whether f throws or rejects. An error that only says that something is missing fails the case instead. */
export async function fails(f) {
  try {
    await f();
    return false;
  } catch (error) {
    if (/is not a function|is not a constructor|is not defined|not implemented/i.test(error?.message)) throw error;
    return true;
  }
}

/** Polls, because status follows a job with a delay. */
export async function until(probe) {
  for (let tries = 0; tries < 1000; tries++, await sleep(10)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error('the status never appeared');
}

export function firstJob(sc, group) {
  return until(async () => {
    const ids = await sc.statusTracker.getJobIdsForGroup(group);
    return ids.length > 0 && sc.statusTracker.getJobInfo(Math.min(...ids));
  });
}

/** For each RDD, the number of stages in its count() job, skipped stages included. */
export async function stageCounts(sc, ...rdds) {
  const out = [];
  for (const rdd of rdds) {
    await rdd.getNumPartitions(); // keeps a sort's sampling job out of the group
    const group = crypto.randomUUID();
    sc.setJobGroup(group, '');
    await rdd.count();
    sc.clearJobGroup();
    out.push((await firstJob(sc, group)).stageIds.length);
  }
  return out;
}

/** The different results that f gives for the inputs. */
export async function agree(inputs, f) {
  const results = await Array.fromAsync(inputs, (input) => f(input));
  return [...new Map(results.map((r) => [JSON.stringify(r), r])).values()];
}

/** Counts keys through a shuffle, as sorted "key: count" lines. One partition and seven must agree. */
export async function tally(sc, keys) {
  const results = await agree([1, 7], async (n) => {
    const pairs = await sc
      .parallelize(keys, 3)
      .map((key) => [key, 1])
      .reduceByKey((a, b) => a + b, n)
      .collect();
    return pairs.map(([key, count]) => `${inspect(key)}: ${count}`).sort();
  });
  return results.length === 1 ? results[0] : results;
}

/** True if the values pass a shuffle unchanged, or else what came back. */
export async function survives(sc, values) {
  const pairs = await sc
    .parallelize(
      values.map((v, i) => [i, v]),
      2,
    )
    .partitionBy(new HashPartitioner(3))
    .collect();
  const back = pairs.sort((a, b) => a[0] - b[0]).map(([, v]) => v);
  return isDeepStrictEqual(back, values) || back;
}

export function put(dir, name, content) {
  const path = join(dir, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

/** A directory's names, in order. */
export const list = (dir) => (existsSync(dir) ? readdirSync(dir).sort() : []);
