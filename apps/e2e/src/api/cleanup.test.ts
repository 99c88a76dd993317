import { existsSync, globSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { StorageLevel, type SparkContext } from 'firesteel';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../../testing/processes.ts';
import { createContext } from './testing/context.ts';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

async function watchedContext() {
  const folder = temporaryFolder();
  const sc = await createContext('local[2]', { 'spark.local.dir': folder });
  const files = (kind: string) => globSync(join(folder, `*/${kind}_*`));
  const kinds = () => new Set(files('{rdd,shuffle,broadcast}').map((file) => basename(file).split('_')[0]));
  return { sc, files, kinds, [Symbol.asyncDispose]: () => sc.stop() };
}

function holdingEverything(sc: SparkContext) {
  const divisor = sc.broadcast(3);
  return sc
    .range(0, 9)
    .map((n) => [n % divisor.value, n])
    .reduceByKey((a, b) => a + b)
    .persist(StorageLevel.DISK_ONLY)
    .values();
}

test('shuffles, caches and broadcasts last while a descendant is reachable, and no longer', async () => {
  await using watched = await watchedContext();
  const { sc, kinds } = watched;
  const held = [holdingEverything(sc)];
  expect(await held[0].sum()).toBe(36);
  collectGarbage();
  expect(await held[0].sum()).toBe(36);
  expect(kinds()).toEqual(new Set(['rdd', 'shuffle', 'broadcast']));
  held.pop();
  await expect.poll(() => (collectGarbage(), kinds()), { timeout: 30_000 }).toEqual(new Set());
  expect(sc.getPersistentRDDs().size).toBe(0);
});

test('a loop that drops its RDDs does not pile up files, although its heap is quiet', async () => {
  await using watched = await watchedContext();
  for (let i = 0; i < 600; i++) await watched.sc.range(0, 1, 1, 1).repartition(1).count();
  await expect.poll(() => watched.files('shuffle').length, { timeout: 30_000 }).toBeLessThan(300);
});

test('an iterator that is dropped halfway holds nothing', async () => {
  await using watched = await watchedContext();
  const readOne = async () =>
    (await holdingEverything(watched.sc).toLocalIterator()[Symbol.asyncIterator]().next()).done;
  expect(await readOne()).toBe(false);
  await expect.poll(() => (collectGarbage(), watched.kinds()), { timeout: 30_000 }).toEqual(new Set());
});

test('a broadcast is sent once for all tasks and jobs, and again after unpersist', async () => {
  await using watched = await watchedContext();
  const { sc, files } = watched;
  const table = sc.broadcast([5]);
  const sum = () =>
    sc
      .range(0, 8, 1, 8)
      .map(() => table.value[0])
      .sum();
  expect(await sum()).toBe(40);
  expect(files('broadcast')).toHaveLength(1);
  await table.unpersist();
  expect(files('broadcast')).toHaveLength(0);
  expect(await sum()).toBe(40);
  const [file] = files('broadcast');
  const { mtimeNs } = statSync(file, { bigint: true });
  expect(await sum()).toBe(40);
  expect(statSync(file, { bigint: true }).mtimeNs).toBe(mtimeNs);
});

test('a broadcast that is unpersisted under a running task lasts until the task has ended', async () => {
  await using watched = await watchedContext();
  const { sc, files } = watched;
  const table = sc.broadcast([5]);
  const go = join(temporaryFolder(), 'go');
  const reading = sc
    .range(0, 1, 1, 1)
    .mapAsync(async () => {
      while (!existsSync(go)) await sleep(5);
      return table.value[0];
    })
    .collect();
  await expect.poll(() => files('broadcast')).toHaveLength(1);
  await table.unpersist();
  writeFileSync(go, '');
  expect(await reading).toEqual([5]);
  expect(files('broadcast')).toHaveLength(0);
});

test.for(['shuffle', 'checkpoint'])(
  'the records of a %s keep a class that came with a destroyed broadcast',
  async (kept) => {
    class Point {
      x = 3;
    }
    await using watched = await watchedContext();
    const { sc, files } = watched;
    sc.setCheckpointDir(temporaryFolder());
    const origin = sc.broadcast(new Point());
    const made = sc.range(0, 1, 1, 1).map(() => origin.value);
    const points = kept === 'shuffle' ? made.repartition(1) : made;
    if (kept === 'checkpoint') points.checkpoint();
    await points.count();
    await origin.destroy();
    expect(await points.collect()).toStrictEqual([new Point()]);
    expect(files('broadcast')).toHaveLength(0);
  },
);

test('stopping the context cancels its jobs, and says so', async () => {
  await using sc = await createContext('local[1]');
  const waiting = sc.range(0, 1).mapAsync(() => sleep(60_000));
  const cancelled = expect(waiting.count()).rejects.toThrow(/^Job 0 cancelled because the SparkContext was stopped$/);
  await sc.stop();
  await cancelled;
  await expect(waiting.count()).rejects.toThrow('The SparkContext was stopped');
});

test('a checkpoint stands in for the lineage and its files', async () => {
  await using watched = await watchedContext();
  const { sc, files } = watched;
  sc.setCheckpointDir(temporaryFolder());
  const sums = holdingEverything(sc);
  sums.checkpoint();
  expect(await Array.fromAsync(sums.toLocalIterator())).toHaveLength(3);
  expect(sums.dependencies).toEqual([]);
  for (const file of files('{rdd,shuffle,broadcast}')) rmSync(file);
  expect(await sums.sum()).toBe(36);
});

test('the RDDs of one call share a scope, and two calls on one line do not', async () => {
  await using sc = await createContext('local[1]');
  const scopes = new Promise<string[]>((resolve) =>
    sc.addListener({
      onJobStart: ({ stages }) =>
        resolve(stages.flatMap(({ rdds }) => rdds.map(({ scope }) => `${scope!.name} ${scope!.id}`))),
    }),
  );
  await sc.range(0, 1).map(String).map(String).distinct().count();
  const sizes = Map.groupBy(await scopes, String)
    .entries()
    .map(([scope, { length }]) => `${scope.split(' ')[0]} ${length}`);
  expect([...sizes].sort((a, b) => a.localeCompare(b))).toEqual(['distinct 3', 'map 1', 'map 1', 'range 1']);
});
