// What a tree of processes holds, from Linux's /proc, and whether that stays flat.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { commandLineOf, processTree, unlessGone } from '../../../e2e/testing/process-table.ts';

const MIB = 2 ** 20;

/** By so much a process's resident memory swings as V8 sizes its young heap. */
const YOUNG_HEAP_MIB = 128;

export type Usage = Record<string, number>;

function entriesUnder(folder: string): string[] {
  return (unlessGone(() => readdirSync(folder, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? [path, ...entriesUnder(path)] : path;
  });
}

function sum<T>(items: T[], measure: (item: T) => number | undefined): number {
  return items.reduce((total, item) => total + (measure(item) ?? 0), 0);
}

/** Of a process with its descendants, and of orphans that have `folder` among their arguments. */
export function usageOf(root: number, folder: string): Usage {
  const processes = processTree((pid) => pid === root || commandLineOf(pid).includes(folder));
  const files = entriesUnder(folder);
  return {
    residentMiB: sum(processes, ({ rssBytes }) => rssBytes) / MIB,
    processes: processes.length,
    descriptors: sum(processes, ({ pid }) => unlessGone(() => readdirSync(`/proc/${pid}/fd`).length)),
    files: files.length,
    diskMiB: sum(files, (path) => unlessGone(() => statSync(path).size)) / MIB,
  };
}

export function report(label: string, usage: Usage): void {
  const figures = Object.entries(usage).map(([name, value]) => `${name} ${Number(value.toFixed(1))}`);
  console.log(`${label.padEnd(18)} ${figures.join(', ')}`);
}

/** Fails the program if a figure has grown by more than it may. */
export function expectFlat(settled: Usage, last: Usage, limits: Usage): void {
  const mostGrowth: Usage = { ...limits, residentMiB: settled.processes * YOUNG_HEAP_MIB };
  const grown = Object.keys(mostGrowth).filter((name) => !(last[name] - settled[name] <= mostGrowth[name]));
  console.log(grown.length === 0 ? `Flat: ${Object.keys(mostGrowth).join(', ')}` : `Grown: ${grown.join(', ')}`);
  if (grown.length > 0) process.exitCode = 1;
}
