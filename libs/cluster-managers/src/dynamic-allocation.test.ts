import { Conf } from '@firesteel/config';
import { expect, test } from 'vitest';
import { DynamicAllocation } from './dynamic-allocation.ts';

const IDLE = { pendingTasks: 0, runningTasks: 0, executors: 0, idleExecutors: [] };

function allocation(settings = {}, cores = 2) {
  const prefixed = Object.entries(settings).map(([name, value]) => [`spark.dynamicAllocation.${name}`, value]);
  return new DynamicAllocation(new Conf(Object.fromEntries(prefixed)), cores);
}

test.for([
  { rule: 'requests double while tasks wait', settings: {}, want: [0, 1, 3, 7, 10, 10] },
  { rule: 'they end at the maximum', settings: { maxExecutors: 4 }, want: [0, 1, 3, 4, 4, 4] },
  { rule: 'they begin at the initial count', settings: { initialExecutors: 2 }, want: [2, 3, 5, 9, 10, 10] },
  { rule: 'a ratio asks for fewer', settings: { executorAllocationRatio: 0.5 }, want: [0, 1, 3, 5, 5, 5] },
  { rule: 'later ones can be rarer', settings: { sustainedSchedulerBacklogTimeout: '2s' }, want: [0, 1, 1, 3, 3, 7] },
])('$rule', ({ settings, want }) => {
  const subject = allocation(settings);
  const targets = want.map((_, second) => (subject.step({ ...IDLE, pendingTasks: 20 }, second * 1000), subject.target));
  expect(targets).toEqual(want);
});

test('requests are withdrawn with the backlog, down to the minimum', () => {
  const subject = allocation({ initialExecutors: 8, minExecutors: 2 });
  const after = (load) => (subject.step({ ...IDLE, ...load }, 0), subject.target);
  expect([after({}), after({ runningTasks: 5 }), after({})]).toEqual([8, 3, 2]);
});

test.for([
  { rule: 'nobody goes before the idle timeout', settings: {}, seconds: 59, want: [] },
  { rule: 'output and caches keep an executor', settings: {}, seconds: 1e6, want: ['empty'] },
  {
    rule: 'a cache has its own timeout',
    settings: { cachedExecutorIdleTimeout: 90 },
    seconds: 90,
    want: ['empty', 'cache'],
  },
  { rule: 'so has output', settings: { 'shuffleTracking.timeout': 90 }, seconds: 90, want: ['empty', 'output'] },
  { rule: 'the minimum stays', settings: { minExecutors: 3 }, seconds: 60, want: [] },
])('$rule', ({ settings, seconds, want }) => {
  const idleExecutors = ['empty', 'cache', 'output'].map((executorId) => ({
    executorId,
    holdsCachedBlocks: executorId === 'cache',
    holdsMapOutput: executorId === 'output',
    idleSince: 0,
  }));
  expect(allocation(settings).step({ ...IDLE, executors: 3, idleExecutors }, seconds * 1000)).toEqual(want);
});

test('a minimum above the maximum is refused', () => {
  expect(() => allocation({ minExecutors: 3, maxExecutors: 2 })).toThrow('minExecutors is 3, but maxExecutors is 2');
});
