import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createBundle } from '@firesteel/bundle';
import { Conf, type Settings } from '@firesteel/config';
import type { SubmissionRequest } from '@firesteel/rpc';
import { onTestFinished, vi } from 'vitest';
import { temporaryFolder } from '../../../../apps/e2e/testing/processes.ts';
import { startMaster, startWorker, type MasterOptions, type WorkerOptions } from '../index.ts';

export { temporaryFolder };
export const TOKEN = 'the-admin-token';
export const GIB = 1024 ** 3;

export function eventually<Result>(check: () => Result | Promise<Result>): Promise<Result> {
  return vi.waitFor(check, { timeout: 60_000, interval: 20 });
}

/** A zombie counts as dead, since a container may have nobody to reap it. */
export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc/self') || readFileSync(`/proc/${pid}/cmdline`, 'utf8') !== '';
  } catch {
    return false;
  }
}

/** A master in this process, with no worker yet. All that it starts ends with the test. */
export async function testCluster(settings: Settings = {}, options: Partial<MasterOptions> = {}) {
  const folder = temporaryFolder();
  const stateFolder = join(folder, 'state');
  const open = (changes: Settings = {}) =>
    startMaster({ stateFolder, token: TOKEN, conf: new Conf(settings, changes), ...options });
  const cluster = {
    folder,
    stateFolder,
    master: await open(),
    get admin() {
      return cluster.master.submissions({ name: 'admin', role: 'admin' });
    },
    async restart(changes?: Settings) {
      await cluster.master.close();
      cluster.master = await open(changes);
    },
    async addWorker(name = 'a', overrides: Partial<WorkerOptions> = {}) {
      const worker = await startWorker({
        master: cluster.master.localUrl,
        token: TOKEN,
        workFolder: join(folder, name),
        cores: 2,
        memoryBytes: 4 * GIB,
        conf: new Conf(settings),
        driverProgram: join(import.meta.dirname, 'driver.mjs'),
        executorProgram: join(import.meta.dirname, 'executor.mjs'),
        ...overrides,
      });
      onTestFinished(() => worker.stop());
      await worker.registered;
      return worker;
    },
    /** Uploads and submits a job with this text. */
    async submit(code: string, request: Partial<SubmissionRequest> = {}) {
      const { bytes } = await createBundle({ jobFile: join(temporaryFolder({ 'job.mjs': code }), 'job.mjs') });
      const { appResource } = await cluster.admin.upload(ReadableStream.from([bytes]));
      return (await cluster.admin.create({ appResource, sparkProperties: {}, ...request })).submissionId;
    },
    ended: (submissionId: string) => cluster.admin.wait({ submissionId }),
    log: (submissionId: string) => text(cluster.admin.logs({ submissionId })),
    printed: (submissionId: string, pattern: RegExp) =>
      eventually(
        async () => pattern.exec(await cluster.log(submissionId)) ?? Promise.reject(new Error(`No ${pattern} yet`)),
      ),
  };
  onTestFinished(() => cluster.master.close());
  return cluster;
}

/** A job that prints its process id, and ends once `gate` exists. */
export function jobUntil(gate = '/never'): string {
  return `import { existsSync } from 'node:fs';
    console.log('pid', process.pid);
    setInterval(() => existsSync(${JSON.stringify(gate)}) && (console.log('done'), process.exit(0)), 20);`;
}
