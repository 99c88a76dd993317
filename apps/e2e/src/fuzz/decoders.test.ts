import { join } from 'node:path';
import { expect, test } from 'vitest';
import { node, temporaryFolder } from '../../testing/processes.ts';

// Each runs in a process of its own, so that a hang or a runaway allocation fails the test and nothing else.
test.for([
  { module: 'records', target: 'frames', cases: 3000 },
  { module: 'records', target: 'rows', cases: 10_000 },
  { module: 'closures', target: 'closures', cases: 3000 },
  { module: 'closures', target: 'graphs', cases: 3000 },
  { module: 'rpc', target: 'rpcRequests', cases: 500 },
  { module: 'rpc', target: 'rpcReplies', cases: 500 },
  { module: 'event-logs', target: 'eventLogs', cases: 40 },
])('damaged $target get a clear error, in bounded time and memory', async ({ module, target, cases }) => {
  const program = join(import.meta.dirname, 'testing/run.ts');
  const { code, stdout, stderr } = await node(['--max-old-space-size=192', program, module, target, String(cases)], {
    env: { TMPDIR: temporaryFolder() },
    timeout: 100_000,
  });
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const { refused, grownMiB } = JSON.parse(stdout);
  expect(refused).toBeGreaterThan(cases / 10);
  expect(grownMiB).toBeLessThan(400);
});
