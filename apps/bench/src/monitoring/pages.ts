// The live UI after a job of many tasks, beside Spark's: node apps/bench/src/monitoring/pages.ts [--tasks 100000]
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { chromium, type Page } from 'playwright-core';
import { disposable } from '../../../e2e/src/monitoring/testing/spark.ts';
import { start } from '../../../e2e/testing/processes.ts';
import { program } from '../../../e2e/testing/tools.ts';
import { startManyTasksOnSpark } from './spark-application.ts';

const REPEATS = 3;
const PAGE_LIMIT_MS = 20_000;

/** For each page, the tables that must have a row in either UI. */
const PAGES = [
  { path: 'jobs/', spark: ['#completedJob-table'], firesteel: ['#jobs'] },
  { path: 'jobs/job/?id=1', spark: ['#completedStage-table'], firesteel: ['#stages'] },
  { path: 'stages/', spark: ['#completedStage-table'], firesteel: ['#stages'] },
  {
    path: 'stages/stage/?id=1&attempt=0',
    spark: ['#summary-metrics-table', '#active-tasks-table'],
    firesteel: ['#quantiles', '#tasks'],
  },
  { path: 'storage/', spark: ['#storage-by-rdd-table'], firesteel: ['#rdds'] },
  { path: 'storage/rdd/?id=0', spark: ['#rdd-storage-by-block-table'], firesteel: ['#partitions'] },
  { path: 'environment/', spark: ['table'], firesteel: ['#settings'] },
  { path: 'executors/', spark: ['#active-executors-table'], firesteel: ['#executors'] },
];

/** Milliseconds from the start of the navigation until the page is parsed and styled, and its tables have rows. */
async function timeToTables(page: Page, url: string, tables: string[]): Promise<number> {
  await page.goto('about:blank');
  await using _script = await page.addInitScript(`window.filled = new Promise((resolve, reject) => {
    const check = () => {
      const isFilled = ${JSON.stringify(tables)}.every((table) => document.querySelector(table + ' tbody td:nth-child(2)'));
      if (isFilled && document.body.offsetHeight > 0) resolve(performance.now());
      else if (performance.now() > ${PAGE_LIMIT_MS}) reject(new Error(location.href + ' has a table without rows'));
      else setTimeout(check, 1);
    };
    addEventListener('DOMContentLoaded', check);
  })`);
  await page.goto(url, { timeout: PAGE_LIMIT_MS });
  return page.evaluate<number>('window.filled');
}

const tasks = Number(parseArgs({ options: { tasks: { type: 'string', default: '100000' } } }).values.tasks);
await using spark = startManyTasksOnSpark(tasks, {}, 'stay');
await using firesteel = disposable(
  start(process.execPath, [join(import.meta.dirname, 'many-tasks.ts'), String(tasks)]),
);
const [[, sparkUrl], [, signInUrl]] = await Promise.all([spark, firesteel].map((side) => side.printed(/^UI (\S+)\n/m)));
await using browser = await chromium.launch({ executablePath: program('chromium') });
const page = await browser.newPage();

for (const url of [sparkUrl, signInUrl]) {
  await page.goto(url);
  const api = new URL('/api/v1/applications', url).href;
  const [{ id }] = (await (await page.request.get(api)).json()) as { id: string }[];
  const job = (await (await page.request.get(`${api}/${id}/jobs/1`)).json()) as Record<string, number>;
  if (job.numCompletedTasks !== tasks || job.numActiveTasks !== 0)
    throw new Error(`${api} counts ${JSON.stringify(job)}`);
}

console.log(`Both count ${tasks} tasks`);

const rows = [];
for (const { path, ...tables } of PAGES) {
  const times = { spark: [] as number[], firesteel: [] as number[] };
  for (let round = 0; round < REPEATS; round++) {
    times.spark.push(await timeToTables(page, new URL(path, sparkUrl).href, tables.spark));
    times.firesteel.push(await timeToTables(page, new URL(path, signInUrl).href, tables.firesteel));
  }
  const [theirs, ours] = [times.spark, times.firesteel].map((all) => all.toSorted((a, b) => a - b)[REPEATS >> 1]);
  console.log(
    path,
    JSON.stringify(times, (_, value) => (typeof value === 'number' ? Math.round(value) : value)),
  );
  rows.push({
    path,
    'Spark, median ms': Math.round(theirs),
    'Firesteel, median ms': Math.round(ours),
    'as fast': (theirs / ours).toFixed(1),
    'at the first visit': (times.spark[0] / times.firesteel[0]).toFixed(1),
  });
}
console.table(rows);
