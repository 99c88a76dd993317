import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../../e2e/testing/gateway.ts';
import { start, temporaryFolder } from '../../e2e/testing/processes.ts';

test('a request submits one job, however often it is repeated, and gets its log', async () => {
  await using gateway = await startGateway();
  const folder = temporaryFolder({ 'a.txt': 'to be or not to be' });
  const service = start(process.execPath, [join(import.meta.dirname, 'job-service.ts'), gateway.master, folder, '0'], {
    env: gateway.env,
  });
  onTestFinished(() => void service.child.kill());
  const [url] = await service.printed(/http:\S+(?=\n)/);
  const post = (name: string) =>
    fetch(`${url}/word-counts/${name}`, { method: 'POST', headers: { 'idempotency-key': name } });

  const [first, repeat] = [await post('a.txt'), await post('a.txt')];
  const log = await first.text();
  expect(log).toMatch(/6 words, 4 of them distinct[^]*2 {2}be\n[^]*FINISHED\n$/);
  expect(await repeat.text()).toBe(log);
  expect((await gateway.client.list()).submissions).toMatchObject([
    { submissionId: first.headers.get('submission-id') },
  ]);
  expect((await post('absent.txt')).status).toBe(404);
});
