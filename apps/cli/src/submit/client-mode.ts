import { resolve } from 'node:path';
import { LAUNCH_SETTINGS_VARIABLE, parseMaster } from '@firesteel/config';
import { CommandError, warn } from '../failure.ts';
import { runDriver } from '../run-driver.ts';
import { workerPrograms } from '../programs.ts';
import { executorVariables, type Submission } from './submission.ts';

/** Runs the driver in this process. */
export async function runHere({ file, args, conf, env, options }: Submission): Promise<void> {
  const clusterOnly = {
    '--proxy-user': conf.get('spark.driver.proxyUser'),
    '--deadline': conf.get('spark.driver.timeout'),
    '--idempotency-key': options.idempotencyKey,
  };
  for (const [flag, value] of Object.entries(clusterOnly)) {
    if (value !== undefined) throw new CommandError(`${flag} needs --deploy-mode cluster.`);
  }
  if (conf.get('spark.driver.supervise')) warn('--supervise has no effect without --deploy-mode cluster.');
  if (parseMaster(conf.get('spark.master')).kind === 'mesos') {
    throw new CommandError('A mesos:// master only takes submissions. Add --deploy-mode cluster.');
  }
  const settings = conf.with(executorVariables(env)).toRecord();
  Object.assign(process.env, env, { [LAUNCH_SETTINGS_VARIABLE]: JSON.stringify(settings) });
  const heapBytes = conf.get('spark.driver.memory');
  if (heapBytes !== undefined) restartWithHeap(heapBytes, resolve(file), args, options.class);
  await runDriver(resolve(file), args, options.class);
}

/** V8 fixes the heap's size at start-up, so the process replaces itself. */
function restartWithHeap(bytes: number, file: string, args: string[], exportName = ''): void {
  const { execPath, execArgv } = process;
  const heap = `--max-old-space-size=${Math.ceil(bytes / 2 ** 20)}`;
  const env = { ...process.env, FIRESTEEL_JOB_FILE: file, FIRESTEEL_MAIN_CLASS: exportName };
  process.execve!(execPath, [execPath, ...execArgv, heap, workerPrograms().driverProgram, ...args], env);
}
