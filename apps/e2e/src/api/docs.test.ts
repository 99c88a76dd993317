import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { docExamples } from '../../testing/docs.ts';
import { node, ROOT, userProject } from '../../testing/processes.ts';
import { fromSparkProgram, guideProgram } from './testing/doc-programs.ts';

test("the programming guide's examples print what they say", async () => {
  const job = guideProgram();
  const { stdout, stderr, code } = await node(['job.ts'], { cwd: userProject({ 'job.ts': job }) });
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout.trimEnd().split('\n')).toEqual([...job.matchAll(/console\.log.*; \/\/ (.*)/g)].map(([, line]) => line));
});

test("the guide's database write is right when each task fails once halfway, and once after its commit", async () => {
  const write = docExamples('docs/programming-guide.md').find(({ heading }) => heading.startsWith('Side effects'))!;
  const job = `
    import { perProcess, SparkContext, TaskContext } from 'firesteel';
    await using sc = await SparkContext.create({ master: 'local[2,3]' });
    const byRegion = sc.parallelize([['a', 40], ['b', 2], ['c', 4], ['d', 1]], 2).mapPartitions(function* (rows) {
      const task = TaskContext.get();
      if (task.attemptNumber() === 1) task.addTaskCompletionListener(() => { throw new Error('after'); });
      for (const row of rows) {
        yield row;
        if (task.attemptNumber() === 0) throw new Error('halfway');
      }
    });
    ${write.code}`;
  const { stdout, stderr } = await node(['job.ts'], { cwd: userProject({ 'job.ts': job }) });
  expect(stdout, stderr).toBe('47\n');
});

test('the code in the table for people from Spark runs', async () => {
  const { stdout, stderr, code } = await node(['job.ts'], { cwd: userProject({ 'job.ts': fromSparkProgram() }) });
  expect({ code, stdout, stderr }).toEqual({ code: 0, stdout: '1\n2\n3\n', stderr: '' });
});

test('the guide names only methods that exist', async () => {
  const { RDD, SparkContext } = await import('firesteel');
  const rows = readFileSync(join(ROOT, 'docs/programming-guide.md'), 'utf8').match(/^\| Make an RDD[^]*?\n\n/m)![0];
  const names = [...rows.matchAll(/`(?:sc\.)?(\w+)/g)].map(([, name]) => name);
  expect(names.length).toBeGreaterThan(90);
  expect(names.filter((name) => !(name in RDD.prototype || name in SparkContext.prototype))).toEqual([]);
});
