import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { createRequire } from 'node:module';
import { LAUNCH_SETTINGS_VARIABLE, type Master } from '@firesteel/config';
import type { ExecutorLauncher, LauncherContext } from '../launcher.ts';
import { describeExit, memoryWithOverheadMiB } from './executors.ts';
import type { FromKeeper, ToKeeper } from './messages.ts';

/** A kubelet or a Slurm epilog can take seconds to tell why an executor has ended. */
const REASON_WAIT_MS = 10_000;

/**
 * Runs a manager in a process of its own, the keeper, which frees everything when its channel to the driver closes.
 * So a driver that is killed outright leaves no job in a queue and no pending pod.
 */
export async function startKeptLauncher(master: Master, context: LauncherContext): Promise<ExecutorLauncher> {
  const { conf, appName, cores, maxExecutors, secret, listener } = context;
  const appId = `firesteel-${randomBytes(6).toString('hex')}`;
  const keeper = fork(createRequire(import.meta.url).resolve('#entry/keeper'), {
    // Signals to the driver's process group, as from Ctrl-C, must not reach it.
    detached: true,
    execArgv: [],
    env: { ...process.env, [LAUNCH_SETTINGS_VARIABLE]: undefined },
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  // A message that cannot be sent means that the keeper has ended, which is reported below.
  const send = (message: ToKeeper): void => void keeper.send(message, () => {});
  const started = Promise.withResolvers<void>();
  const exited = Promise.withResolvers<void>();
  let fail = (error: Error): void => started.reject(error);

  function stopNow(): void {
    fail = () => {};
    if (keeper.connected) keeper.disconnect();
  }
  function stop(): Promise<void> {
    keeper.ref();
    stopNow();
    return exited.promise;
  }
  function ended(error: Error): void {
    fail(error);
    exited.resolve();
  }

  keeper.on('error', ended);
  keeper.on('exit', (code, signal) => ended(new Error(`The cluster manager's client ${describeExit(code, signal)}`)));
  keeper.on('message', (message: FromKeeper) => {
    switch (message.type) {
      case 'listen':
        return void context.listen(message.defaultHost).then((contact) => send({ type: 'listening', contact }), fail);
      case 'started':
        fail = (error) => listener.failed(error);
        return started.resolve();
      case 'waiting':
        return listener.waiting(message.reason);
      case 'ended':
        return listener.executorEnded(message.executorId, message.reason, message.causedByApp);
      case 'failed':
        return fail(new Error(message.reason));
    }
  });
  const memoryMiB = memoryWithOverheadMiB(conf, context.memoryBytes);
  const application = { appId, appName, cores, memoryMiB, maxExecutors, secret };
  send({ type: 'start', master, settings: conf.toRecord(), application });
  try {
    await started.promise;
  } catch (error) {
    await stop();
    throw error;
  }
  keeper.unref();
  keeper.channel?.unref();
  return {
    appId,
    launch: async (executorId) => send({ type: 'launch', executorId }),
    kill: async (executorId) => send({ type: 'kill', executorId }),
    disconnected(executorId) {
      send({ type: 'disconnected', executorId });
      return REASON_WAIT_MS;
    },
    stop,
    stopNow,
  };
}
