import { appendFileSync, existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Random } from './random.ts';

const FILES = 8;

export interface Maker {
  random: Random;
  /** A count at scale 1, scaled. */
  scaled: (count: number) => number;
  /** Writes a folder of equal text files, so that every engine reads it as the same partitions. */
  table: (name: string, rows: number, line: (row: number) => string) => void;
}

export type Dataset = (maker: Maker) => void;

function writeTable(folder: string, rows: number, line: (row: number) => string): void {
  mkdirSync(folder, { recursive: true });
  for (let file = 0, row = 0; file < FILES; file++) {
    const path = join(folder, `part-0000${file}`);
    writeFileSync(path, '');
    for (const end = Math.floor((rows * (file + 1)) / FILES); row < end;) {
      appendFileSync(path, Array.from({ length: Math.min(10_000, end - row) }, () => `${line(row++)}\n`).join(''));
    }
  }
}

/** The folder of a workload's input, which is made on first use. */
export function inputFolder(name: string, dataset: Dataset, cache: string, scale: number, seed: number): string {
  const folder = join(cache, `${name}-scale${scale}-seed${seed}`);
  if (existsSync(folder)) return folder;
  const draft = `${folder}.draft`;
  rmSync(draft, { recursive: true, force: true });
  dataset({
    random: new Random(seed, name),
    scaled: (count) => Math.max(100, Math.round(count * scale)),
    table: (table, rows, line) => writeTable(join(draft, table), rows, line),
  });
  renameSync(draft, folder);
  return folder;
}
