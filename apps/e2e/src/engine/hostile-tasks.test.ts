import { existsSync, globSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SparkContext, TaskContext } from 'firesteel';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { temporaryFolder } from '../../testing/processes.ts';

let sc: SparkContext;
beforeAll(async () => {
  sc = await SparkContext.create({
    master: 'local[2,2]',
    conf: { 'spark.executor.memory': '400m', 'spark.ui.enabled': 'false' },
  });
});
afterAll(() => sc.stop());

const deeper = (): number => deeper() + 1;
const misdeeds = [
  { deed: 'exits', act: () => process.exit(7), says: /exited with code 7/ },
  { deed: 'exits with success', act: () => process.exit(0), says: /exited with code 0/ },
  { deed: 'is killed', act: () => process.kill(process.pid, 'SIGKILL'), says: /SIGKILL/ },
  { deed: 'leaves a rejection unhandled', act: () => void Promise.reject(new Error('stray')), says: /stray/ },
  {
    deed: 'exhausts its heap',
    act: () => {
      for (const held = []; ;) held.push(Array.from({ length: 10_000 }, () => ({})));
    },
    says: /filled its heap.*spark\.executor\.memory/s,
  },
  {
    deed: 'overflows its stack',
    act: () => deeper(),
    says: /call stack/,
  },
];

test.for(misdeeds)('a task that $deed costs one attempt', async ({ act, says }) => {
  const misbehaving = (attempts: number) =>
    sc.range(0, 4, 1, 4).map((n) => {
      const attempt = TaskContext.get().attemptNumber();
      if (n === 2 && attempt < attempts) act();
      return attempt;
    });
  expect(await misbehaving(1).collect()).toEqual([0, 0, 1, 0]);
  await expect(misbehaving(2).collect()).rejects.toThrow(says);
  expect(await sc.range(0, 10).sum()).toBe(45);
});

test.for([
  {
    deed: 'loops for ever',
    act: () => {
      for (;;);
    },
  },
  { deed: 'backtracks for ever', act: () => /(a+)+b/.test('a'.repeat(100)) },
  { deed: 'blocks in a native call', act: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0) },
  { deed: 'awaits for ever', act: () => new Promise(() => {}) },
])('cancelling frees the core of a task that $deed', async ({ act }) => {
  const folder = temporaryFolder();
  const aborter = new AbortController();
  const job = sc.range(0, 2, 1, 2).foreach(
    async (n) => {
      writeFileSync(join(folder, `${n}`), '');
      await act();
    },
    { signal: aborter.signal },
  );
  await expect.poll(() => ['0', '1'].every((n) => existsSync(join(folder, n))), { timeout: 30_000 }).toBe(true);
  aborter.abort();
  await expect(job).rejects.toThrow(/abort|cancel/i);
  expect(await sc.range(0, 10).sum()).toBe(45);
});

test('a cache outlives the processes that wrote it', async () => {
  const drawn = sc
    .range(0, 100, 1, 2)
    .map(() => Math.random())
    .cache();
  const before = await drawn.collect();
  await expect(drawn.foreach(() => process.exit(1))).rejects.toThrow(/exited/);
  expect(await drawn.collect()).toEqual(before);
});

test("a task that prints V8's words about the heap is not taken at its word later", async () => {
  await sc.range(0, 2, 1, 2).foreach(() => console.error('FATAL ERROR: JavaScript heap out of memory'));
  await expect(sc.range(0, 2, 1, 2).foreach(() => process.exit(7))).rejects.toThrow(/exited with code 7/);
});

test('a cached partition whose file was emptied is computed again', async () => {
  const folder = temporaryFolder();
  await using own = await SparkContext.create({ master: 'local[1,2]', conf: { 'spark.local.dir': folder } });
  const cached = own.range(0, 10, 1, 1).cache();
  await cached.count();
  const [block] = globSync(join(folder, '*/rdd*'));
  truncateSync(block);
  expect(await cached.count()).toBe(10);
});
