import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ask, comparable, crawl, startHistory, type Answer } from '../../src/monitoring/testing/history.ts';
import { TOUR } from '../../src/monitoring/testing/jobs.ts';
import { sparkSubmit, startSparkHistory } from '../../src/monitoring/testing/spark.ts';
import { firesteel, userProject } from '../../testing/processes.ts';

/** Firesteel logs no executor metrics, for which Spark gives zeros. It runs on no JVM, and locally on no port. */
function withoutJvm({ path, status, body }: Answer): Answer {
  const isJvm = (key: string) => /^(peak\w+Metrics|runtime|totalGCTime)$/.test(key);
  return {
    path,
    status,
    body:
      body &&
      JSON.parse(JSON.stringify(body).replaceAll('"localhost:1"', '"localhost"'), (key, value) =>
        isJvm(key) ? undefined : value,
      ),
  };
}

test("Spark's History Server and Firesteel's agree on a new log of each", async () => {
  const cwd = userProject({ 'job.ts': TOUR });
  const folder = join(cwd, 'events');
  mkdirSync(folder);
  await using sparkJob = sparkSubmit(join(import.meta.dirname, 'fixtures/varied.py'), {
    'spark.master': 'local[2,2]',
    'spark.ui.enabled': 'false',
    'spark.scheduler.mode': 'FAIR',
    'spark.eventLog.enabled': 'true',
    'spark.eventLog.dir': folder,
    'spark.eventLog.logBlockUpdates.enabled': 'true',
    'spark.eventLog.logStageExecutorMetrics': 'true',
    'spark.executor.metrics.pollingInterval': '200',
  });
  const flags = ['--master', 'local[2]', '--conf', 'spark.eventLog.enabled=true'];
  expect(await firesteel(['submit', ...flags, 'job.ts'], { cwd, env: { FIRESTEEL_HOME: cwd } })).toMatchObject({
    code: 0,
  });
  expect(await sparkJob.ended).toMatchObject({ code: 0 });

  await using spark = await startSparkHistory(folder, 2);
  const { url } = await startHistory(folder);
  const listing = await ask(spark.url, '/api/v1/applications');
  expect(comparable(await ask(url, listing.path))).toEqual(comparable(listing));
  for (const { id, name } of listing.body) {
    const essence = (answer: Answer) => (name === 'tour' ? withoutJvm(comparable(answer)) : comparable(answer));
    for (const answer of await crawl(spark.url, id))
      expect.soft(essence(await ask(url, answer.path)), answer.path).toEqual(essence(answer));
  }

  const { id } = listing.body.find(({ name }: any) => name === 'tour');
  const shown = async (path: string) => (await ask(spark.url, `/api/v1/applications/${id}/${path}`)).body;
  expect(await shown('jobs')).toMatchObject([
    { status: 'FAILED', numFailedTasks: 1 },
    { status: 'SUCCEEDED', numCompletedTasks: 2, numSkippedTasks: 4 },
    { status: 'SUCCEEDED', numCompletedTasks: 6, numCompletedStages: 2 },
  ]);
  expect((await shown('stages')).map(({ status }: any) => status)).toEqual([
    'FAILED',
    'COMPLETE',
    'SKIPPED',
    'COMPLETE',
    'COMPLETE',
  ]);
  expect(await shown('stages/4/0/taskList')).toMatchObject([
    { status: 'FAILED', errorMessage: expect.stringContaining('RangeError: bad') },
  ]);
  expect(await shown('executors')).toMatchObject([
    { id: 'driver', totalCores: 2, completedTasks: 8, failedTasks: 1, rddBlocks: 4 },
  ]);
  for (const page of [
    'jobs/',
    'jobs/job/?id=0',
    'stages/',
    'stages/stage/?id=0&attempt=0',
    'storage/',
    'environment/',
  ]) {
    expect((await fetch(`${spark.url}/history/${id}/${page}`)).status, page).toBe(200);
  }
});
