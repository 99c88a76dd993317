import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposableSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { digestOf } from './digest.ts';
import { watchMemory } from './memory-watch.ts';

export interface Settings {
  scale: number;
  seed: number;
  master: string;
  warmup: number;
  repeat: number;
  cache: string;
}

export interface Measurement {
  /** Seconds from the start of the process to its first result. */
  cold: number;
  /** The median of the timed runs, in seconds. */
  warm: number;
  rssMiB: number;
  digest: string;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Runs one workload in a fresh process. `programs/protocol.ts` is the other end. */
export async function measure(
  [command, ...args]: string[],
  workload: string,
  input: string,
  { scale, warmup, repeat, cache }: Settings,
): Promise<Measurement> {
  using out = mkdtempDisposableSync(join(cache, 'out-'));
  const started = performance.now();
  const child = spawn(command, [...args, workload, input, out.path, String(scale), String(warmup + repeat)], {
    env: { SPARK_LOCAL_IP: '127.0.0.1', SPARK_LOCAL_DIRS: out.path, ...process.env },
  });
  using memory = watchMemory(child.pid!);
  const runs: number[] = [];
  let cold = 0;
  createInterface({ input: child.stdout }).on('line', (line) => {
    if (!line.startsWith('BENCH ')) return;
    memory.sample();
    cold ||= (performance.now() - started) / 1000;
    runs.push(Number(line.slice('BENCH '.length)));
  });
  const [[code], errors] = await Promise.all([once(child, 'close'), text(child.stderr)]);
  if (code !== 0) throw new Error(`${workload} failed after ${runs.length} runs:\n${errors.slice(-4000)}`);
  const digests = new Set(runs.map((_, run) => digestOf(out.path, run)));
  if (digests.size !== 1) throw new Error(`The runs of ${workload} gave different results`);
  return { cold, warm: median(runs.slice(warmup)), rssMiB: memory.peak / 2 ** 20, digest: [...digests][0] };
}
