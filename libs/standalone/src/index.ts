import type { MasterOptions, RunningMaster, RunningWorker, Tokens, WorkerOptions } from './api.ts';

export * from './api.ts';
export { bundleApplication } from './application/bundle.ts';
export { ApplicationClient, type ApplicationListener, type ApplicationOptions } from './application/client.ts';
export { readExecutorLaunch, reportExecutorRunning, type ExecutorLaunch } from './application/executor-launch.ts';
export { defaultWorkerMemory, executorEnvironment, machineEnvironment } from './environment.ts';
export { fingerprintOf } from './fingerprint.ts';
export { jsonLogger } from './logging.ts';
export type * from './machine/events.ts';
export { MasterMachine } from './machine/master-machine.ts';
export { endOf } from './worker/processes.ts';

/**
 * Starts a master on its state folder, and takes up what the last one there left.
 *
 * @example
 * await using master = await startMaster({ stateFolder, token: adminToken(), port: 7077 });
 */
export async function startMaster(options: MasterOptions): Promise<RunningMaster> {
  return (await import('./master/start.ts')).startMaster(options);
}

/** Starts a worker, which adopts the drivers in its work folder and then looks for its master. */
export async function startWorker(options: WorkerOptions): Promise<RunningWorker> {
  const { Worker } = await import('./worker/worker.ts');
  return new Worker(options);
}

/** Works whether or not a master runs on the folder. */
export async function openTokens(stateFolder: string): Promise<Tokens> {
  const [{ Database }, { NamedTokens }] = await Promise.all([
    import('./master/database.ts'),
    import('./master/named-tokens.ts'),
  ]);
  return new NamedTokens(new Database(stateFolder));
}
