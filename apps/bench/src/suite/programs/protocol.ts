import { writeFile } from 'node:fs/promises';

export interface Run {
  /** The input folder. */
  data: string;
  /** Where a workload that saves text files saves them. */
  out: string;
  scale: number;
}

export type Workload<Tools = unknown> = (run: Run & Tools) => Promise<unknown[]> | unknown[];

export const PARTITIONS = 8;
export const ITERATIONS = 10;

function fields(value: unknown): unknown[] {
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(fields) : [value];
}

/** Runs the workload that the arguments name. After each run it prints the time, and then writes the rows. */
export async function serve<Tools>(workloads: Record<string, Workload<Tools>>, tools: Tools): Promise<void> {
  const [name, data, out, scale, runs] = process.argv.slice(2);
  for (let n = 0; n < Number(runs); n++) {
    const started = performance.now();
    const rows = await workloads[name]({ ...tools, data, out: `${out}/${n}`, scale: Number(scale) });
    console.log(`BENCH ${(performance.now() - started) / 1000}`);
    await writeFile(`${out}/${n}.tsv`, rows.map((row) => `${fields(row).join('\t')}\n`).join(''));
  }
}
