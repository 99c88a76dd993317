import { join } from 'node:path';
import { expect, test } from 'vitest';
import { node, ROOT } from '../../testing/processes.ts';

test.for([
  { program: 'context', size: 1000 },
  { program: 'gateway', size: 60 },
])('a $program holds no more after $size rounds than early on', { timeout: 300_000 }, async ({ program, size }) => {
  const { code, stdout, stderr } = await node([join(ROOT, `apps/bench/src/endurance/${program}.ts`), String(size)]);
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toContain('Flat: ');
});
