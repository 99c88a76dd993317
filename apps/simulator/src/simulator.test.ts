import { Conf } from '@firesteel/config';
import { loadPools } from '@firesteel/dag-scheduler';
import { expect, test } from 'vitest';
import { docExamples } from '../../e2e/testing/docs.ts';
import { failureWithout, GUARDS } from './guards.ts';
import { measureLocality, measureScale } from './measurements.ts';
import { simulate, simulateMany } from './simulation.ts';

test('under 500 seeds of faults, every answer is right, every job ends and nothing leaks', () => {
  const report = simulateMany(0, 500);
  // Each kind of ending and of recovery must occur, or the seeds would prove little.
  for (const count of Object.values(report)) expect(count).toBeGreaterThan(10);
  expect(report.succeeded).toBeGreaterThan(1000);
});

test('a seed replays the same events and effects at the same times', () => {
  const story = (seed) => {
    const lines = [];
    simulate(seed, (now, message) => lines.push(JSON.stringify([now, message])));
    return lines;
  };
  expect(story(7)).toEqual(story(7));
  expect(story(7)).not.toEqual(story(8));
});

test.for(GUARDS)('a seed fails without the guard: $name', (guard) => {
  expect(failureWithout(guard, 5000)).toMatch(/^Seed \d+: /);
});

test('a copy of the sources with no guard removed passes', () => {
  expect(failureWithout({ ...GUARDS[0], without: GUARDS[0].code }, 100)).toBeUndefined();
});

test('1,000 executors run a 10,000-by-10,000 shuffle with no task repeated', () => {
  expect(measureScale(1000, 10_000, 2).tasks).toBe(40_000);
});

test('delay scheduling runs more tasks beside their data, and ends sooner, than a wait of zero', () => {
  const [eager, patient] = ['0', '3s'].map(measureLocality);
  expect(patient['on the host, %']).toBeGreaterThan(2 * eager['on the host, %']);
  expect(patient['virtual seconds']).toBeLessThan(eager['virtual seconds']);
});

test('the allocation file in the docs defines the pools that they describe', async () => {
  const conf = new Conf({ 'spark.scheduler.mode': 'FAIR', 'spark.scheduler.allocation.file': 'pools.xml' });
  const [{ code }] = docExamples('docs/scheduling.md', 'xml');
  expect(await loadPools(conf, async () => code)).toEqual([{ name: 'reports', mode: 'FAIR', weight: 2, minShare: 4 }]);
});
