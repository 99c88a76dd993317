import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { node, temporaryFolder } from '../../e2e/testing/processes.ts';

async function npmStart(args: string[], files = {}) {
  const scratch = temporaryFolder();
  const env = { INIT_CWD: temporaryFolder(files), TMPDIR: scratch, NODE_DISABLE_COMPILE_CACHE: '1' };
  const outcome = await node([join(import.meta.dirname, 'start.ts'), ...args], { env });
  expect(readdirSync(scratch)).toEqual([]);
  return outcome;
}

test("counts the words of the repository's own text", async () => {
  expect(await npmStart([])).toMatchObject({ code: 0, stdout: expect.stringMatching(/is FINISHED\n[^]*\d+ {2}the\n/) });
});

test("counts the user's files", async () => {
  const { stdout } = await npmStart(['a.txt', 'b c.txt'], { 'a.txt': 'Één twee,\nTWEE', 'b c.txt': "it's twee" });
  expect(stdout).toMatch(/5 words, 3 of them distinct.*\n +3 {2}twee\n +1 {2}één\n +1 {2}it's\n/);
});

test('names a missing file, and fails', async () => {
  expect(await npmStart(['absent.txt'])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/FAILED[^]*absent\.txt/),
  });
});
