import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { temporaryFolder } from './processes.ts';
import { program } from './tools.ts';

/** A file system of 8 MiB. Mounting it takes root. */
export function smallDisk() {
  const path = temporaryFolder();
  execFileSync(program('mount'), ['-t', 'tmpfs', '-o', 'size=8m', 'tmpfs', path]);
  onTestFinished(() => void execFileSync('umount', ['--lazy', path]));
  return {
    path,
    fill: () => expect(() => writeFileSync(join(path, 'filler'), Buffer.alloc(8 * 2 ** 20))).toThrow(/ENOSPC/),
    free: () => rmSync(join(path, 'filler')),
  };
}
