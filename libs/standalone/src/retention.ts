import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { total } from './machine/cluster.ts';

export const SWEEP_INTERVAL_MS: number = 10 * 60_000;

export interface Kept<Name = string> {
  name: Name;
  usedAt: number;
  bytes: number;
  inUse?: boolean;
}

/** What must go so that nothing was last used before `oldest` and all fits in `maxBytes`. The longest unused go first. */
export function surplus<Name>(kept: Kept<Name>[], oldest: number, maxBytes: number): Kept<Name>[] {
  let bytes = total(kept, (each) => each.bytes);
  return kept
    .toSorted((a, b) => a.usedAt - b.usedAt)
    .filter((each) => {
      const goes = !each.inUse && (each.usedAt < oldest || bytes > maxBytes);
      if (goes) bytes -= each.bytes;
      return goes;
    });
}

/** The paths of the plain files under a folder. Links are not followed. */
export function filesIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesIn(path) : entry.isFile() ? [path] : [];
  });
}

export function folderBytes(folder: string): number {
  return total(filesIn(folder), (file) => statSync(file).size);
}
