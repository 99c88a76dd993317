// The gateway beside a real Apache Spark master: node apps/bench/src/gateway/beside-spark.ts [--stored 100000]
// Filling the store takes minutes. --state-dir DIR keeps it for later runs, and --fill-only stops there.
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { SubmissionClient, type SubmitOptions } from 'firesteel/client';
import { DRIVER } from '../../../e2e/src/submission/testing/jobs.ts';
import { startGateway, type TestGateway } from '../../../e2e/testing/gateway.ts';
import { buildDriverJar, startSparkCluster } from '../../../e2e/testing/spark-cluster.ts';
import { median } from '../suite/measure.ts';
import { statusRate } from './load.ts';

const ROUNDS = 5;
/** The JVM's compiler needs this long. */
const WARM_UP_SECONDS = 15;
const FILL_BATCH = 100;

/** The ids of at least `count` ended submissions. Missing ones are created through REST, then killed in the queue. */
async function fill(client: SubmissionClient, count: number): Promise<string[]> {
  const ids: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await client.list({ limit: 1000, cursor });
    ids.push(...page.submissions.map(({ submissionId }) => submissionId));
    cursor = page.nextCursor;
  } while (cursor !== undefined);

  const request = { appResource: 'file:/job.ts', sparkProperties: { 'spark.driver.cores': '1000' } };
  while (ids.length < count) {
    const batch = await Promise.all(Array.from({ length: FILL_BATCH }, () => client.create(request)));
    ids.push(...batch.map(({ submissionId }) => submissionId));
    await client.killAll();
  }
  return ids;
}

/** From the submission of a driver that exits at once to the first status that says FINISHED, polled alike. */
async function timeToFinish(
  client: SubmissionClient,
  file: string,
  options: SubmitOptions,
): Promise<{ id: string; ms: number }> {
  const startedAt = performance.now();
  const { submissionId } = await client.submit(file, { args: ['0', '0'], ...options });
  for (; ; await sleep(10)) {
    const { driverState, reason } = await client.status(submissionId);
    if (driverState === 'FINISHED') return { id: submissionId, ms: performance.now() - startedAt };
    if (!['SUBMITTED', 'RUNNING'].includes(driverState)) throw new Error(`${file} is ${driverState}: ${reason}`);
  }
}

async function compare(gateway: TestGateway, storedIds: string[], jar: string): Promise<void> {
  await using spark = await startSparkCluster();
  await using sparkClient = new SubmissionClient(spark.restUrl, { token: '' });
  const sides = [
    { master: spark.restUrl, run: () => timeToFinish(sparkClient, jar, { mainClass: 'Driver' }) },
    { master: gateway.master, stored: storedIds, run: () => timeToFinish(gateway.client, DRIVER, {}) },
  ].map((side) => ({ ...side, ids: [] as string[], rounds: [] as Record<string, number>[] }));

  const coldRate = await statusRate(gateway.master, gateway.token, storedIds, 1);
  for (const { master, ids, stored = ids, run } of sides) {
    ids.push((await run()).id);
    await statusRate(master, gateway.token, stored, WARM_UP_SECONDS);
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { master, ids, stored = ids, run, rounds } of sides) {
      const { id, ms } = await run();
      ids.push(id);
      rounds.push({
        'create to FINISHED, ms': ms,
        "statuses a second, of this run's drivers": await statusRate(master, gateway.token, ids, 1),
        'statuses a second, of any stored driver': await statusRate(master, gateway.token, stored, 1),
      });
    }
  }

  const rows = Object.keys(sides[0].rounds[0]).map((measure) => {
    const [theirs, ours] = sides.map(({ rounds }) => median(rounds.map((figures) => figures[measure])));
    return [measure, { Spark: Math.round(theirs), Firesteel: Math.round(ours), ratio: +(ours / theirs).toFixed(2) }];
  });
  console.log(`Medians of ${ROUNDS} rounds, with ${storedIds.length} submissions in Firesteel's store`);
  console.table(Object.fromEntries(rows));
  console.log(`Firesteel before the warm-up, when it reads most statuses from disk: ${coldRate} a second`);
}

using folder = mkdtempDisposableSync(join(tmpdir(), 'firesteel-bench-'));
const { values } = parseArgs({
  options: {
    stored: { type: 'string', default: '100000' },
    'state-dir': { type: 'string', default: join(folder.path, 'state') },
    'fill-only': { type: 'boolean' },
  },
});
await using gateway = await startGateway(['--state-dir', values['state-dir']]);
const storedIds = await fill(gateway.client, Number(values.stored));
if (!values['fill-only']) await compare(gateway, storedIds, buildDriverJar(folder.path));
