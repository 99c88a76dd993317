import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

function shortHash(parts: (string | Buffer)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part);
  return hash.digest('hex').slice(0, 12);
}

/** Rounding to 1/65536 hides the order of additions. */
function canonical(field: string): string | number {
  return /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(field) ? Math.round(Number(field) * 65536) / 65536 : field;
}

function digestRows(file: string): string {
  const rows = readFileSync(file, 'utf8').split('\n');
  const canonicalRows = rows.map((row) => row.split('\t').map(canonical).join('\t'));
  return shortHash([canonicalRows.sort().join('\n')]);
}

/** The order of the lines counts, and where the files are cut does not. */
function digestSavedText(folder: string): string {
  const names = readdirSync(folder).filter((name) => name.startsWith('part-'));
  return shortHash(names.sort().map((name) => readFileSync(join(folder, name))));
}

/** A fingerprint of one run's result, the same for every engine that is right. */
export function digestOf(out: string, run: number): string {
  const saved = join(out, String(run));
  return existsSync(saved) ? digestSavedText(saved) : digestRows(`${saved}.tsv`);
}
