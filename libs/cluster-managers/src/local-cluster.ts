import { spawn, type ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { ConfigError, formatBytes, type Conf, type Master } from '@firesteel/config';
import { endOf, machineEnvironment } from '@firesteel/standalone';
import { EXECUTOR_PROGRAM, EXECUTOR_VARIABLES } from './executor-program.ts';
import type { Fleet } from './keep-running.ts';
import { followTail } from './keeper/executors.ts';
import type { ExecutorLauncher, LauncherContext } from './launcher.ts';

const TERMINATE_TIMEOUT_MS = 3000;

/** As many executors as fit the imagined workers. */
export function localFleet(master: Master & { kind: 'local-cluster' }, conf: Conf): Fleet {
  const { workers, coresPerWorker } = master;
  const workerBytes = master.memoryPerWorkerMiB * 2 ** 20;
  const cores = conf.get('spark.executor.cores') ?? coresPerWorker;
  const memoryBytes = conf.get('spark.executor.memory') ?? Math.floor((workerBytes * cores) / coresPerWorker);
  const perWorker = Math.floor(Math.min(coresPerWorker / cores, workerBytes / memoryBytes));
  if (perWorker === 0) {
    throw new ConfigError(
      `An executor of ${cores} cores and ${formatBytes(memoryBytes)} does not fit a worker of ${conf.get('spark.master')}`,
    );
  }
  const allowed = Math.max(1, Math.floor((conf.get('spark.cores.max') ?? Infinity) / cores));
  return { cores, memoryBytes, executors: Math.min(workers * perWorker, allowed) };
}

/** Starts executors as children of the driver. They share nothing with it but the machine. */
export async function startLocalLauncher(context: LauncherContext): Promise<ExecutorLauncher> {
  const { variables } = await context.listen('127.0.0.1');
  const running = new Map<string, { child: ChildProcess; killing: AbortController; ended: Promise<unknown> }>();
  const killAll = (): void => running.forEach(({ killing }) => killing.abort());
  return {
    appId: `local-cluster-${Date.now()}`,
    async launch(executorId) {
      const own = { [EXECUTOR_VARIABLES.id]: executorId, [EXECUTOR_VARIABLES.secret]: context.secret };
      // In a group of its own, it outlasts a Ctrl-C that the driver handles.
      const child = spawn(process.execPath, [EXECUTOR_PROGRAM], {
        env: { ...machineEnvironment(), ...variables, ...own },
        detached: true,
        stdio: ['ignore', 'ignore', 'pipe'],
      });
      const errors = followTail(child.stderr);
      for (const handle of [child, child.stderr as Socket]) handle.unref();
      const killing = new AbortController();
      const ended = endOf(child, killing.signal, TERMINATE_TIMEOUT_MS).finally(() => running.delete(executorId));
      running.set(executorId, { child, killing, ended });
      const { how } = await ended;
      const reason = `Executor ${executorId} ${how}${errors() && `. Its log ends:\n${errors().trim()}`}`;
      context.listener.executorEnded(executorId, reason, true);
    },
    kill: async (executorId) => running.get(executorId)?.killing.abort(),
    async stop() {
      killAll();
      await Promise.allSettled(running.values().map(({ child, ended }) => (child.ref(), ended)));
    },
    stopNow: killAll,
  };
}
