/** The machine's processes, from Linux's /proc. Starting `ps` for each sample would take time from a benchmark. */
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

const PAGE_BYTES = Number(execFileSync('getconf', ['PAGESIZE']));

export interface ProcessRow {
  pid: number;
  parent: number;
  rssBytes: number;
}

/** Undefined for a process or a file that has gone meanwhile. */
export function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code!)) return undefined;
    throw error;
  }
}

export const procFile = (pid: number, name: string): string =>
  unlessGone(() => readFileSync(`/proc/${pid}/${name}`, 'utf8')) ?? '';

export const commandLineOf = (pid: number): string => procFile(pid, 'cmdline');

/** Undefined once it has ended, even if it waits to be reaped. */
export function processWithId(pid: number): ProcessRow | undefined {
  const stat = procFile(pid, 'stat');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (stat === '' || fields[0] === 'Z') return undefined;
  return { pid, parent: Number(fields[1]), rssBytes: Number(fields[21]) * PAGE_BYTES };
}

/** The processes that `isRoot` picks, and then all below them. */
export function processTree(isRoot: (pid: number) => boolean): ProcessRow[] {
  const pids = readdirSync('/proc').map(Number).filter(Number.isInteger);
  const table = pids.flatMap((pid) => processWithId(pid) ?? []);
  const childrenOf = Map.groupBy(table, ({ parent }) => parent);
  const tree = new Set(table.filter(({ pid }) => isRoot(pid)));
  for (const { pid } of tree) for (const child of childrenOf.get(pid) ?? []) tree.add(child);
  return [...tree];
}
