import type { TaskMetrics } from '@firesteel/events';
// oxlint-disable-next-line no-restricted-imports -- a test helper, which the index must not export
import { ScriptedApplication } from '@firesteel/status-store/testing';
import { expect, test } from 'vitest';
import { progressLine } from './console-progress.ts';
import { findingsOf } from './findings.ts';

type Tasks = Partial<TaskMetrics>[];
const usual = { executorRunTime: 1000, shuffleReadRecords: 100 };
const like = (count: number, more = {}): Tasks => Array.from({ length: count }, () => ({ ...usual, ...more }));

test.for<{ rule: string; tasks: Tasks; want: string[] }>([
  { rule: 'even tasks are fine', tasks: like(8), want: [] },
  {
    rule: 'a difference of milliseconds is no skew',
    tasks: [...like(7, { executorRunTime: 5 }), { executorRunTime: 90, shuffleReadRecords: 9000 }],
    want: [],
  },
  {
    rule: 'slow with more data is skew',
    tasks: [...like(7), { executorRunTime: 9000, shuffleReadRecords: 2000 }],
    want: ['skew'],
  },
  {
    rule: 'slow with the same data is a straggler',
    tasks: [...like(7), ...like(1, { executorRunTime: 9000 })],
    want: ['stragglers'],
  },
  { rule: 'any spill counts', tasks: like(8, { diskBytesSpilled: 1 }), want: ['spill'] },
  { rule: 'a little garbage collection is fine', tasks: like(8, { gcTime: 80 }), want: [] },
  { rule: 'a fifth of the time is not', tasks: like(8, { gcTime: 200 }), want: ['gc'] },
  { rule: 'nor is waiting for a shuffle', tasks: like(8, { shuffleFetchWaitTime: 300 }), want: ['fetchWait'] },
  { rule: 'thousands of short tasks', tasks: like(2000, { executorRunTime: 1 }), want: ['tinyTasks'] },
  { rule: 'one long task on four cores', tasks: like(1, { executorRunTime: 60_000 }), want: ['fewTasks'] },
  { rule: 'a huge collect', tasks: like(8, { resultSize: 1e8 }), want: ['largeResults'] },
])('$rule', ({ tasks, want }) => {
  expect(findingsOf(new ScriptedApplication().run(tasks), 4).map(({ kind }) => kind)).toEqual(want);
});

test('skew names the task and its figures', () => {
  const stage = new ScriptedApplication().run([usual, { executorRunTime: 9000, shuffleReadRecords: 2000 }]);
  expect(findingsOf(stage, 2)[0].evidence).toBe(
    'Task 1 (partition 1) read 2,000 records against a median of 100 records. It ran for 9.0 s, and the median task for 1.0 s.',
  );
});

test('a progress line fits the terminal and holds no control character', () => {
  const app = new ScriptedApplication();
  const stage = app.run(like(1), {}, app.stage(4, 'count\u001B[2J at a-long-file-name.ts:1'));
  expect(progressLine(stage, 64)).toBe('Stage 0 ━━━━━━╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌ 1/4, 0 running · count [2J at ');
});
