/**
 * Runs jobs on `local-cluster` while it kills their processes and harms their files, one run for each seed:
 *
 *     node apps/e2e/src/cluster/chaos/run.ts FIRST_SEED LAST_SEED
 *
 * A seed fixes the job, its cluster and the order of the faults. What a fault hits also depends on timing.
 */
import assert from 'node:assert/strict';
import { mkdtempDisposableSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SparkContext } from 'firesteel';
import { startSaboteur } from './faults.ts';
import { COUNT, JOBS } from './jobs.ts';
import { Dice } from './random.ts';

const HANG_MS = 90_000;
const MASTERS = ['local-cluster[2,1,512]', 'local-cluster[3,1,512]', 'local-cluster[2,2,512]'];

async function run(seed: number, job: (typeof JOBS)[string], faults: string[]) {
  const dice = new Dice(`${seed}`);
  using folder = mkdtempDisposableSync(join(tmpdir(), 'firesteel-chaos-'));
  const scratch = join(folder.path, 'scratch');
  using saboteur = await startSaboteur(scratch, new Dice(`faults of ${seed}`));
  const conf = {
    'spark.local.dir': scratch,
    'spark.ui.enabled': false,
    'spark.locality.wait': dice.pick(['0', '100ms']),
    // With more attempts than faults, an error is as much a failure as a wrong answer.
    'spark.task.maxFailures': 20,
    'spark.stage.maxConsecutiveAttempts': 20,
  };
  await using sc = await SparkContext.create({ master: dice.pick(MASTERS), conf });

  let [faultsLeft, tasksToWait] = [dice.between(2, 5), dice.between(1, 9)];
  async function strikeSoon() {
    await sleep(dice.between(0, 30));
    const fault = faultsLeft > 0 && !sc.isStopped && saboteur.strike();
    if (fault) faults.push(fault);
    faultsLeft -= Number(Boolean(fault));
    tasksToWait = fault ? dice.between(1, 6) : 1;
  }
  sc.addListener({ onTaskEnd: () => void (--tasksToWait === 0 && strikeSoon()) });

  const { enlistment } = saboteur;
  async function slowly<T>(records: Iterable<T>) {
    assert.equal(typeof enlistment.value, 'boolean');
    await sleep(15);
    return records;
  }
  const numbers = sc.range(0, COUNT, 1, dice.between(3, 8)).mapPartitions(slowly);
  await job({ sc, numbers, slowly, partitions: dice.between(3, 8), output: join(folder.path, 'output') });
  faultsLeft = 0;
  await sc.stop();
  // The slots of a killed executor remove its folder, unless they were killed too.
  const killed = faults.filter((fault) => fault === 'killed executor').length;
  assert.ok(readdirSync(scratch).length <= killed, 'A scratch folder was left behind');
}

const [first, last = first] = process.argv.slice(2).map(Number);
for (let seed = first; seed <= last; seed++) {
  const [name, job] = Object.entries(JOBS)[seed % Object.keys(JOBS).length];
  const faults: string[] = [];
  const report = (outcome: string) => console.log(JSON.stringify({ seed, job: name, outcome, faults }));
  using _watchdog = setTimeout(() => (report('hung'), process.exit(1)), HANG_MS);
  try {
    await run(seed, job, faults);
    report('right');
  } catch (error) {
    report(String(error).slice(0, 500));
    process.exitCode = 1;
  }
}
