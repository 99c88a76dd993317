import { once } from 'node:events';
import { Conf, type Master } from '@firesteel/config';
import type { DriverContact } from '../launcher.ts';
import type { ExternalManager, ExternalContext } from './external-manager.ts';
import type { FromKeeper, ToKeeper } from './messages.ts';
import { Requests } from './requests.ts';

/** How long after the driver's end a manager that does not answer is waited for. */
const STOP_TIMEOUT_MS = 60_000;

/** Loads only the manager that the master names. */
async function startManager(master: Master, context: ExternalContext): Promise<ExternalManager> {
  if (master.kind === 'slurm') return (await import('../slurm/index.ts')).startSlurm(context);
  if (master.kind === 'kubernetes') {
    return (await import('../kubernetes/index.ts')).startKubernetes(master.apiServer, context);
  }
  const endpoints = master.kind === 'apache-spark' ? master.endpoints : undefined;
  return (await import('../apache-spark/index.ts')).startApacheSpark(endpoints, context);
}

/** The keeper's whole life: it serves the driver that forked it, then frees what the application holds, and exits. */
export async function keepManager(): Promise<never> {
  const send = (message: FromKeeper): void => void process.send!(message, () => {});
  const [start] = (await once(process, 'message')) as [ToKeeper & { type: 'start' }];
  const { appId } = start.application;
  const over = Promise.withResolvers<void>();
  const listening = Promise.withResolvers<DriverContact>();
  const requests = new Requests(send);

  if (!process.connected) over.resolve();
  for (const event of ['disconnect', 'SIGTERM', 'SIGINT', 'SIGHUP']) process.on(event, () => over.resolve());
  process.on('uncaughtException', (error) => {
    send({ type: 'failed', reason: `The cluster manager's client failed: ${error.stack}` });
    over.resolve();
  });
  process.on('message', (message: ToKeeper) => {
    if (message.type === 'listening') listening.resolve(message.contact);
    else if (message.type !== 'start') requests[message.type](message.executorId);
  });

  function giveUp(cause: string): never {
    console.error(`Firesteel could not free what ${appId} holds on the cluster: ${cause}`);
    process.exit(1);
  }
  const starting = startManager(start.master, {
    ...start.application,
    conf: new Conf(start.settings),
    reports: requests,
    listen(defaultHost) {
      send({ type: 'listen', defaultHost });
      return Promise.race([listening.promise, over.promise.then(() => Promise.reject(new Error('Stopped')))]);
    },
  }).then(
    (manager) => {
      requests.open(manager);
      send({ type: 'started' });
    },
    (error) => requests.failed(error.message),
  );

  await over.promise;
  setTimeout(() => giveUp(`no answer in ${STOP_TIMEOUT_MS / 1000} s`), STOP_TIMEOUT_MS);
  await starting;
  await requests.close().catch((error) => giveUp(error.message));
  process.exit();
}
