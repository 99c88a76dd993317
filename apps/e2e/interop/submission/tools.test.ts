import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SubmissionClient } from 'firesteel/client';
import { expect, test } from 'vitest';
import { runExamples } from '../../src/submission/testing/doc-examples.ts';
import { DRIVER } from '../../src/submission/testing/jobs.ts';
import { startGateway } from '../../testing/gateway.ts';
import { temporaryFolder } from '../../testing/processes.ts';
import { program } from '../../testing/tools.ts';

test("the REST page's example runs with curl", async () => {
  await using gateway = await startGateway();
  expect(await runExamples('docs/rest-api.md', 'sh', gateway)).toMatchObject([
    { code: 0, stdout: expect.stringMatching(/^ran on input.txt\n\{.*"FINISHED"/) },
  ]);
});

test('with TLS, both gateways serve a client that trusts the certificate, and no other', async () => {
  const folder = temporaryFolder();
  const flags = 'req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test'.split(' ');
  execFileSync(program('openssl'), [...flags, '-addext', 'subjectAltName=IP:127.0.0.1'], {
    cwd: folder,
    stdio: 'pipe',
  });
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const ca = readFileSync(cert);
  await using gateway = await startGateway(['--tls-cert', cert, '--tls-key', key], {}, { ca });
  const { token } = gateway;

  for (const master of [gateway.master, gateway.rpcMaster]) {
    await using trusting = new SubmissionClient(master, { token, ca, onWarning() {} });
    const { submissionId } = await trusting.submit(DRIVER);
    expect(await trusting.wait(submissionId)).toMatchObject({ driverState: 'FINISHED' });
    await using wary = new SubmissionClient(master, { token });
    await expect(wary.list()).rejects.toThrow(/certificate/);
    await using plain = new SubmissionClient(master.replace('sparks', 'spark'), { token });
    await expect(plain.list()).rejects.toThrow(/use sparks:/);
  }
});
