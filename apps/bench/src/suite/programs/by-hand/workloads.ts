import { globSync } from 'node:fs';
import type { Cluster, Totals } from '../common.ts';
import { ITERATIONS, type Run, type Workload } from '../protocol.ts';
import { addTotals, DIMENSIONS, merge, type Steps } from './steps.ts';

export interface Threads {
  /** How many steps run at once. */
  ways: number;
  call: <Name extends keyof Steps>(name: Name, ...args: Parameters<Steps[Name]>) => Promise<ReturnType<Steps[Name]>>;
}

type Job = Run & Threads;

/** The input files, in as many runs as there are threads. */
function fileShares({ data, ways }: Job): string[][] {
  const files = globSync(`${data}/**/part-*`).sort((a, b) => a.slice(-5).localeCompare(b.slice(-5)));
  const size = Math.ceil(files.length / ways);
  return Object.values(Object.groupBy(files, (_, index) => Math.floor(index / size))) as string[][];
}

async function shuffled<Row>(job: Job, name: 'Words' | 'Logs' | 'Sort' | 'Join' | 'Readings' | 'Ids'): Promise<Row[]> {
  const { call, ways, out } = job;
  const scans = await Promise.all(fileShares(job).map((files) => call(`scan${name}`, files, ways)));
  const finishes = scans[0].map((_, way) =>
    call(`finish${name}`, scans.map((shares) => shares[way]) as never, way, out),
  );
  return (await Promise.all(finishes)).flat() as Row[];
}

function readNumbers(job: Job): Promise<Float64Array[]> {
  return Promise.all(fileShares(job).map((files) => job.call('readNumbers', files)));
}

async function pagerank(job: Job): Promise<unknown[]> {
  const edgeShares = await readNumbers(job);
  const degrees = new Map<number, number>();
  for (const edges of edgeShares) {
    for (let i = 0; i < edges.length; i += 2) degrees.set(edges[i], (degrees.get(edges[i]) ?? 0) + 1);
  }
  let ranks = Array.from(degrees.keys(), (page) => [page, 1]);
  for (let i = 0; i < ITERATIONS; i++) {
    const shares = new Map(ranks.map(([page, rank]) => [page, rank / degrees.get(page)!]));
    const sums = await Promise.all(edgeShares.map((edges) => job.call('spreadRanks', edges, shares)));
    ranks = Array.from(
      merge(sums, (a, b) => a + b),
      ([page, sum]) => [page, 0.15 + 0.85 * sum],
    );
  }
  return ranks;
}

async function kmeans(job: Job): Promise<unknown[]> {
  const pointShares = await readNumbers(job);
  const centres = Array.from({ length: 16 }, (_, c) =>
    Array.from(pointShares[0].subarray(c * DIMENSIONS, (c + 1) * DIMENSIONS)),
  );
  for (let i = 0; i < ITERATIONS; i++) {
    const parts = await Promise.all(pointShares.map((points) => job.call('assignPoints', points, centres)));
    const clusters = merge(parts, (a, b): Cluster => [a[0].map((x, d) => x + b[0][d]), a[1] + b[1]]);
    for (const [c, [sum, count]] of clusters) centres[c] = sum.map((x) => x / count);
  }
  return centres;
}

export const workloads: Record<string, Workload<Threads>> = {
  wordcount: (job) => shuffled(job, 'Words'),
  logs: (job) => shuffled(job, 'Logs'),
  sort: (job) => shuffled(job, 'Sort'),
  join: async (job) => [...merge([[], await shuffled<[string, Totals]>(job, 'Join')], addTotals)],
  groupby: (job) => shuffled(job, 'Readings'),
  distinct: async (job) => [(await shuffled<number>(job, 'Ids')).reduce((a, b) => a + b, 0)],
  pagerank,
  kmeans,
};
