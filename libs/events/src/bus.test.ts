import { setImmediate } from 'node:timers/promises';
import { Conf } from '@firesteel/config';
import { expect, test } from 'vitest';
import { ListenerBus, type JobEnd } from './index.ts';

const jobEnd = (jobId: number): JobEnd => ({ type: 'jobEnd', jobId, time: 0 });

function setUp(settings = {}) {
  const warnings: string[] = [];
  const status: number[] = [];
  const bus = new ListenerBus(new Conf(settings), (message) => warnings.push(message));
  bus.subscribe('status', (event) => status.push((event as JobEnd).jobId));
  return { bus, warnings, status };
}

test('listeners get events in order, by method or as a function, and never inside post', async () => {
  const { bus, status } = setUp();
  const seen: string[] = [];
  bus.addListener({ onJobEnd: ({ jobId }) => seen.push(`end ${jobId}`) });
  const types: string[] = [];
  bus.addListener(({ type }) => types.push(type));
  for (const event of [jobEnd(1), { type: 'unpersistRdd', rddId: 1 } as const, jobEnd(2)]) bus.post(event);
  expect([status.length, seen, types]).toEqual([3, [], []]);
  await bus.stop();
  expect([seen, types]).toEqual([
    ['end 1', 'end 2'],
    ['jobEnd', 'unpersistRdd', 'jobEnd'],
  ]);
});

test('a listener that throws, rejects or changes events harms nothing, and is reported once', async () => {
  const { bus, warnings } = setUp();
  const seen: number[] = [];
  bus.addListener({
    onJobEnd(event) {
      event.jobId = -1;
      throw new Error('thrown');
    },
  });
  bus.addListener(() => Promise.reject(new Error('rejected')));
  bus.addListener({ onJobEnd: ({ jobId }) => seen.push(jobId) });
  const events = [jobEnd(1), jobEnd(2)];
  for (const event of events) bus.post(event);
  await bus.stop();
  expect(seen).toEqual([1, 2]);
  expect(events).toEqual([jobEnd(1), jobEnd(2)]);
  expect(warnings).toEqual([
    expect.stringMatching(/listener 1 .*thrown/),
    expect.stringMatching(/listener 2 .*rejected/),
  ]);
});

test('a stuck listener loses its own events only, and does not hold up the stop', async () => {
  const { bus, warnings, status } = setUp({ 'spark.scheduler.listenerbus.eventqueue.capacity': 10 });
  let seen = 0;
  bus.addListener(() => new Promise(() => {}));
  bus.addListener(() => seen++);
  for (let id = 0; id < 30; id++) {
    bus.post(jobEnd(id));
    await expect.poll(() => seen, { interval: 1, timeout: 30_000 }).toBe(id + 1);
  }
  await bus.stop(10);
  expect(status).toHaveLength(30);
  expect(warnings).toEqual([expect.stringContaining('listener 1 is too slow'), 'listener 1 missed 30 events']);
});

test('a listener that blocks the thread makes way, and gets the rest at the stop', async () => {
  const { bus } = setUp();
  let seen = 0;
  bus.addListener(() => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 40);
    seen++;
  });
  for (let id = 0; id < 4; id++) bus.post(jobEnd(id));
  await setImmediate();
  expect(seen).toBeLessThan(4);
  await bus.stop(60_000);
  expect(seen).toBe(4);
});

test('a removed listener gets nothing more', async () => {
  const { bus } = setUp();
  const seen: unknown[] = [];
  const remove = bus.addListener((event) => seen.push(event));
  bus.post(jobEnd(1));
  remove();
  await bus.stop();
  expect(seen).toEqual([]);
  expect(() => bus.addListener(undefined as never)).toThrow('A listener is');
});
