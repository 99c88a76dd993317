import { expect, test } from 'vitest';
import { startGateway } from '../../testing/gateway.ts';
import { runExamples } from './testing/doc-examples.ts';

test('the examples of the SDK and the CLI run', async () => {
  await using gateway = await startGateway();
  expect(await runExamples('docs/sdk.md', 'ts', gateway)).toMatchObject([
    { code: 0, stdout: 'ran on input.txt\nFINISHED 0\n' },
    { code: 0, stdout: 'not-found\n' },
  ]);
  expect(await runExamples('docs/cli.md', 'sh', gateway)).toMatchObject([
    { code: 0, stdout: expect.stringMatching(/^(ran on input.txt\n){3}Submission[^]*\nID +STATE/) },
  ]);
});
