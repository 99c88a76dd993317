import { Conf } from '@firesteel/config';
import { beforeEach, expect, test, vi } from 'vitest';
import { configuredFleet, KeepRunning } from './keep-running.ts';

beforeEach(() => {
  vi.useFakeTimers();
  return () => void vi.useRealTimers();
});

async function start(settings = {}) {
  const conf = new Conf(settings);
  const calls = [];
  const listener = { granted() {}, executorEnded() {}, waiting() {}, failed: ({ message }) => calls.push(message) };
  const manager = await KeepRunning.start({ conf, listener }, configuredFleet(conf), async () => ({
    launch: async (id) => calls.push(`launch ${id}`),
    kill: async (id) => calls.push(`kill ${id}`),
  }));
  return { manager, news: () => calls.splice(0) };
}

test('a fixed number is kept, however few cores are wanted, and ids never repeat', async () => {
  const { manager, news } = await start();
  manager.want(0);
  manager.joined('0');
  manager.executorEnded('0', 'evicted', false);
  manager.executorEnded('0', 'said twice', false);
  manager.release('1');
  expect(news()).toEqual(['launch 0', 'launch 1', 'launch 2', 'kill 1', 'launch 3']);
});

test('under dynamic allocation, wanting fewer withdraws only requests that are not met', async () => {
  const { manager, news } = await start({ 'spark.dynamicAllocation.enabled': true, 'spark.executor.cores': 2 });
  manager.want(5);
  manager.joined('1');
  manager.want(0);
  expect(news()).toEqual(['launch 0', 'launch 1', 'launch 2', 'kill 2', 'kill 0']);
});

test('executors that cannot start are tried after a pause, until the application fails with their last words', async () => {
  const { manager, news } = await start({ 'spark.executor.instances': 1 });
  manager.want(1);
  for (const id of ['0', '1', '2']) {
    expect(news()).toEqual([`launch ${id}`]);
    manager.executorEnded(id, 'no such image', true);
    if (id !== '2') expect(news()).toEqual([]);
    vi.advanceTimersByTime(1000);
  }
  expect(news()).toEqual(['3 executors in a row failed to start. The last one: no such image']);
});

test('the time limit runs only while there is no executor, and its error says what the manager waits for', async () => {
  const { manager, news } = await start({ 'spark.executor.startTimeout': '30s' });
  manager.want(2);
  manager.joined('0');
  vi.advanceTimersByTime(60_000);
  manager.executorEnded('0', 'evicted', false);
  manager.waiting('The queue is full');
  vi.advanceTimersByTime(29_999);
  expect(news()).toEqual(['launch 0', 'launch 1', 'launch 2']);
  vi.advanceTimersByTime(1);
  expect(news()).toEqual(['No executor started within spark.executor.startTimeout, 30 s. The queue is full']);
});

test.for([
  [{ 'spark.task.cpus': 2, 'spark.executor.cores': 1 }, 'spark.task.cpus is 2, but an executor has 1'],
  [{ 'spark.executor.memory': '64m' }, 'spark.executor.memory is 64.0 MiB'],
])('%o is refused before anything starts', async ([settings, message]) => {
  await expect(start(settings)).rejects.toThrow(message);
});
