// Times each reader beside a plain loop over the same library, on one core, and takes its peak memory.
// Usage: node apps/bench/src/formats/readers.ts [speed|memory] [CASE...]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CASES } from './cases.ts';

const MB = 1_000_000;
const ROUNDS = 3;

interface Measure {
  records: number;
  seconds: number;
  peakMiB: number;
}

/** In a process of its own, so that neither side warms up or fills the heap for the other. */
function measure(name: string, side: 'firesteel' | 'plain', path: string): Measure {
  const args = ['--max-semi-space-size=64', '--min-semi-space-size=64', import.meta.filename, 'run', name, side, path];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }));
}

async function withInput<T>(name: string, bytes: number, use: (path: string) => T): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'firesteel-formats-'));
  try {
    return use(await CASES[name].prepare(folder, bytes));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function speed(name: string, path: string): string {
  const rounds = Array.from({ length: ROUNDS }, () => [measure(name, 'firesteel', path), measure(name, 'plain', path)]);
  const [ours, plain] = [0, 1].map(
    (side) => rounds.map((round) => round[side]).sort((a, b) => a.seconds - b.seconds)[ROUNDS >> 1],
  );
  if (ours.records !== plain.records)
    throw new Error(`${name}: ${ours.records} records, but the plain loop has ${plain.records}`);
  return `${ours.seconds.toFixed(2)} s, plain loop ${plain.seconds.toFixed(2)} s, speed ${(plain.seconds / ours.seconds).toFixed(2)}x`;
}

const [mode = 'speed', ...names] = process.argv.slice(2);
if (mode === 'run') {
  const [name, side, path] = names;
  const start = performance.now();
  const records = await CASES[name][side as 'firesteel' | 'plain'](path);
  const seconds = (performance.now() - start) / 1000;
  console.log(JSON.stringify({ records, seconds, peakMiB: Math.round(process.resourceUsage().maxRSS / 1024) }));
} else {
  for (const name of names.length > 0 ? names : Object.keys(CASES)) {
    const peak = (bytes: number): Promise<number> =>
      withInput(name, bytes, (path) => measure(name, 'firesteel', path).peakMiB);
    if (mode === 'speed') console.log(`${name}: ${await withInput(name, 100 * MB, (path) => speed(name, path))}`);
    else console.log(`${name}: ${await peak(100 * MB)} MiB for 100 MB, ${await peak(1000 * MB)} MiB for 1 GB`);
  }
}
