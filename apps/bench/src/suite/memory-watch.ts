import { processTree } from '../../../e2e/testing/process-table.ts';

function treeBytes(root: number, countsRoot: boolean): number {
  return processTree((pid) => pid === root)
    .slice(countsRoot ? 0 : 1)
    .reduce((sum, { rssBytes }) => sum + rssBytes, 0);
}

export interface MemoryWatch extends Disposable {
  peak: number;
  sample: () => void;
}

/** The highest sum of resident memory over a process's tree, until it is disposed of. */
export function watchMemory(root: number, { countsRoot = true, everyMs = 200 } = {}): MemoryWatch {
  const watch: MemoryWatch = {
    peak: 0,
    sample: () => void (watch.peak = Math.max(watch.peak, treeBytes(root, countsRoot))),
    [Symbol.dispose]: () => clearInterval(timer),
  };
  const timer = setInterval(watch.sample, everyMs);
  return watch;
}
