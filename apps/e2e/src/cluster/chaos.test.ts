import { join } from 'node:path';
import { expect, test } from 'vitest';
import { node } from '../../testing/processes.ts';

test('jobs give the right answer while their processes are killed and their files harmed', async () => {
  const { code, stdout, stderr } = await node([join(import.meta.dirname, 'chaos/run.ts'), '1', '6']);
  const runs = stdout.match(/^\{.*/gm)?.map((line) => JSON.parse(line));
  expect({ code, runs }, stderr).toMatchObject({ code: 0, runs: Array(6).fill({ outcome: 'right' }) });
  expect(runs.flatMap(({ faults }) => faults)).not.toEqual([]);
});
