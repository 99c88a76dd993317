import { execFile } from 'node:child_process';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test('on a small input, Firesteel and the plain loop agree on every data workload', async () => {
  using cache = mkdtempDisposableSync(join(tmpdir(), 'firesteel-test-'));
  const small = ['--scale=0.002', '--warmup=1', '--repeat=1', '--engines=firesteel,loop', `--cache=${cache.path}`];
  const { stdout } = await promisify(execFile)(process.execPath, [join(import.meta.dirname, 'main.ts'), ...small]);
  const digests = (engine: string) =>
    Array.from(stdout.matchAll(new RegExp(`^\\w+ +${engine} .* (\\w{12})$`, 'gm')), ([, digest]) => digest);
  expect(new Set(digests('loop')).size).toBe(8);
  expect(digests('firesteel').slice(0, 8)).toEqual(digests('loop'));
});
