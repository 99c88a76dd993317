import { join } from 'node:path';
import { expect, test } from 'vitest';
import { docExamples } from '../../testing/docs.ts';
import { startGateway } from '../../testing/gateway.ts';
import { firesteel, node, userProject } from '../../testing/processes.ts';

const TOP_THREE = "[ [ 'flint', 3 ], [ 'steel', 2 ], [ 'spark', 1 ] ]";

test("the README's job runs here and through a gateway", async () => {
  const [{ code }] = docExamples('README.md');
  const cwd = userProject({ 'job.ts': code, 'book.txt': 'The flint, the steel.\nA spark of Flint: steel, flint!\n' });
  expect(await node(['job.ts', 'book.txt'], { cwd })).toMatchObject({ code: 0, stdout: `${TOP_THREE}\n` });

  await using gateway = await startGateway();
  const flags = ['--master', gateway.master, '--deploy-mode', 'cluster', '--wait'];
  const submitted = await firesteel(['submit', ...flags, 'job.ts', join(cwd, 'book.txt')], { cwd, env: gateway.env });
  expect(submitted).toMatchObject({ code: 0, stdout: expect.stringContaining(TOP_THREE) });
});
