import { ConfigError, type Master } from '@firesteel/config';
import type { ExecutorLauncher, LauncherContext } from './launcher.ts';

/** Loads only the launcher that the master names. */
export async function startLauncher(master: Master, context: LauncherContext): Promise<ExecutorLauncher> {
  switch (master.kind) {
    case 'slurm':
    case 'kubernetes':
    case 'apache-spark':
    case 'yarn':
      return (await import('./keeper/launcher.ts')).startKeptLauncher(master, context);
    default:
      throw new ConfigError(`Tasks cannot run on the master ${context.conf.get('spark.master')}`);
  }
}
