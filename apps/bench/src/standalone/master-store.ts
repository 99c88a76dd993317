// How the master's answers slow down as its store grows: node apps/bench/src/standalone/master-store.ts [COUNT]
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startMaster, type SubmissionService } from '@firesteel/standalone';

const SMALL_STORE = 2000;
const OWNERS = 10;
const NAMES = 20;
const RUNS = 101;

const largeStore = Number(process.argv[2] ?? 100_000);
using folder = mkdtempDisposableSync(join(tmpdir(), 'firesteel-bench-'));
await using master = await startMaster({ stateFolder: folder.path, token: 'unused' });
const admin = master.submissions({ name: 'admin', role: 'admin' });
const owner = (number: number): SubmissionService =>
  master.submissions({ name: `team${number % OWNERS}`, role: 'submit' });
const ids: string[] = [];

async function createAndKill(): Promise<void> {
  const sparkProperties = { 'spark.app.name': `job${ids.length % NAMES}` };
  const { submissionId } = await owner(ids.length).create({ appResource: 'file:/job.ts', sparkProperties });
  admin.kill(submissionId);
  ids.push(submissionId);
}

const operations: Record<string, () => unknown> = {
  status: () => admin.status(ids[Math.floor(Math.random() * ids.length)]),
  'create and kill': createAndKill,
  'first page': () => admin.list({}),
  'a page near the end': () => admin.list({ cursor: ids[200] }),
  "one owner's page": () => owner(3).list({}),
  'a page of two states': () => admin.list({ states: ['KILLED', 'FAILED'] }),
  "one owner's running, of which there are none": () => owner(3).list({ states: ['RUNNING'] }),
  "a name that is not this owner's": () => owner(3).list({ name: 'job4' }),
  'cluster summary': () => master.summary({ name: 'team3', role: 'submit' }),
};

async function medianTimes(stored: number): Promise<number[]> {
  while (ids.length < stored) await createAndKill();
  const medians = [];
  for (const operation of Object.values(operations)) {
    const times = [];
    for (let run = 0; run < RUNS; run++) {
      const startedAt = performance.now();
      await operation();
      times.push(performance.now() - startedAt);
    }
    medians.push(times.sort((a, b) => a - b)[RUNS >> 1]);
  }
  return medians;
}

const [small, large] = [await medianTimes(SMALL_STORE), await medianTimes(largeStore)];
const rows = Object.keys(operations).map((name, at) => [
  name,
  {
    [`ms at ${largeStore}`]: Number(large[at].toFixed(3)),
    [`ratio to ${SMALL_STORE}`]: Number((large[at] / small[at]).toFixed(1)),
  },
]);
console.table(Object.fromEntries(rows));
