/** Runs the same workloads on several engines, checks that their results agree, and prints Firesteel's ratios. */
import { mkdirSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { InvalidArgumentError, program } from 'commander';
import { engines } from './engines.ts';
import { datasets } from './input/datasets.ts';
import { inputFolder } from './input/generate.ts';
import { heldOutDatasets } from './input/held-out.ts';
import { moreDatasets } from './input/more-datasets.ts';
import { measure, type Measurement, type Settings } from './measure.ts';
import { workloads as byHand } from './programs/by-hand/workloads.ts';
import { heldOut } from './programs/held-out.ts';
import { workloads } from './programs/jobs.ts';
import { moreWorkloads } from './programs/more-jobs.ts';

const METRICS = ['cold', 'warm', 'rssMiB'] as const;

function positive(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a positive number.');
}

const among = (known: object) => (list: string) => {
  if (list.split(',').every((name) => name in known)) return list.split(',');
  throw new InvalidArgumentError(`Choose from ${Object.keys(known).join(', ')}.`);
};

const settings = program
  .option('--engines <names>', 'engines to run', among(engines), Object.keys(engines))
  .option(
    '--only <names>',
    'workloads to run',
    among({ ...workloads, ...moreWorkloads, ...heldOut }),
    Object.keys(workloads),
  )
  .option('--scale <factor>', 'size of the input', positive, 1)
  .option('--seed <number>', 'seed of the input', positive, 1)
  .option('--master <url>', 'for Spark and Firesteel', `local[${availableParallelism()}]`)
  .option('--warmup <runs>', 'runs before the timed ones', positive, 3)
  .option('--repeat <runs>', 'timed runs', positive, 3)
  .option('--cache <folder>', 'where the input stays', join(tmpdir(), 'firesteel-suite'))
  .parse()
  .opts<Settings & { engines: string[]; only: string[] }>();

function printRow(workload: string, engine: string, cells: string[]): void {
  console.log(workload.padEnd(16) + engine.padEnd(12) + cells.map((cell) => cell.padStart(13)).join(''));
}

function printRatios(results: Map<string, Measurement>[], rival: string): void {
  const both = results.filter((byEngine) => byEngine.has(rival) && byEngine.has('firesteel'));
  const means = METRICS.map((metric) => {
    const logs = both.map((byEngine) => Math.log(byEngine.get('firesteel')![metric] / byEngine.get(rival)![metric]));
    return `${Math.exp(logs.reduce((a, b) => a + b, 0) / logs.length).toFixed(2)}x`;
  });
  if (both.length > 0) printRow('firesteel over', rival, [...means, `${both.length} workloads`]);
}

mkdirSync(settings.cache, { recursive: true });
const commands = settings.engines.map((engine) => ({ engine, command: engines[engine](settings) }));
const results: Map<string, Measurement>[] = [];
printRow('workload', 'engine', ['cold s', 'warm s', 'RSS MiB', 'digest']);
for (const workload of settings.only) {
  const { cache, scale, seed } = settings;
  const dataset = datasets[workload] ?? moreDatasets[workload] ?? heldOutDatasets[workload];
  const input = dataset ? inputFolder(workload, dataset, cache, scale, seed) : '-';
  const byEngine = new Map<string, Measurement>();
  for (const { engine, command } of commands) {
    if (['loop', 'piscina'].includes(engine) && !(workload in byHand)) continue;
    const result = await measure(command, workload, input, settings);
    byEngine.set(engine, result);
    printRow(workload, engine, [
      result.cold.toFixed(2),
      result.warm.toFixed(3),
      result.rssMiB.toFixed(0),
      result.digest,
    ]);
  }
  if (new Set(byEngine.values().map(({ digest }) => digest)).size > 1)
    program.error(`The engines differ on ${workload}`);
  results.push(byEngine);
}
for (const rival of settings.engines) if (rival !== 'firesteel') printRatios(results, rival);
