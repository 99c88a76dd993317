import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { fileURLToPath } from 'node:url';
import type { HostPort } from '@firesteel/config';
import { EXECUTOR_VARIABLES } from '../executor-program.ts';
import {
  describeEnd,
  describeExit,
  describeSize,
  executorCommand,
  followTail,
  withOutput,
} from '../keeper/executors.ts';
import type { ExternalManager, ExternalContext } from '../keeper/external-manager.ts';
import { addressTowards } from '../keeper/route.ts';
import { launcherSettings } from './settings.ts';

const LAUNCHER = fileURLToPath(import.meta.resolve('#assets/spark-launcher.py'));
/** How long Spark has to end its application in good order. */
const GRACE_MS = 15_000;
/** Two JVMs start one after the other, which is not worth a warning. */
const USUAL_START_MS = 30_000;
const STACK_FRAME = /^(\s+at |\s+\.\.\. \d+ more|  File "|    \S)/;

type FromLauncher =
  | { type: 'registered'; sparkAppId: string }
  | { type: 'stopped' }
  | { type: 'running'; executorId: string }
  | { type: 'exited'; executorId: string; host: string; code: number; output: string }
  | { type: 'lost'; executorId: string; reason: string };

/** Runs executors in the slots of a Spark standalone cluster or, without `masters`, of Spark on YARN. */
export async function startApacheSpark(
  masters: HostPort[] | undefined,
  context: ExternalContext,
): Promise<ExternalManager> {
  const { conf, reports } = context;
  const master = masters ? `spark://${masters.map(({ host, port }) => `${host}:${port}`).join(',')}` : 'yarn';
  const { SPARK_HOME, SPARK_LOCAL_IP } = process.env;
  const { variables } = await context.listen(SPARK_LOCAL_IP || (await addressTowards(masters?.[0].host ?? hostname())));

  // Settings and the secret go through a socket in a private folder: arguments and Spark's pages are public.
  const folder = mkdtempSync(join(tmpdir(), 'firesteel-launcher-'));
  const socketPath = join(folder, 'socket');
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  const server = createServer().listen(socketPath);
  await once(server, 'listening');
  const toLauncher = new PassThrough();
  const send = (message: object): void => void toLauncher.write(`${JSON.stringify(message)}\n`);
  send(launcherSettings(context, !masters));

  const program =
    conf.get('spark.apacheSpark.submit') ?? (SPARK_HOME ? join(SPARK_HOME, 'bin/spark-submit') : 'spark-submit');
  const submit = spawn(program, ['--master', master, '--deploy-mode', 'client', LAUNCHER, socketPath], {
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  await once(submit, 'spawn').catch((error) => {
    throw new Error(`Cannot run ${program} (${error.code}). Set SPARK_HOME or spark.apacheSpark.submit`);
  });
  const log = new PassThrough();
  for (const input of [submit.stdout, submit.stderr]) {
    createInterface({ input }).on('line', (line) => STACK_FRAME.test(line) || log.write(`${line}\n`));
  }
  const output = followTail(log);
  const exited = once(submit, 'exit');
  submit.on('close', (code, signal) =>
    reports.failed(withOutput(`spark-submit --master ${master} ${describeExit(code, signal)}`, output())),
  );

  let sparkAppId: string | undefined;
  const unplaced = new Set<string>();
  const overdue = new Set<string>();
  const patienceMs = Math.min(USUAL_START_MS, conf.get('spark.executor.startTimeout') / 2 || Infinity);
  function reportWaiting(executorId: string): void {
    if (!unplaced.has(executorId)) return void overdue.delete(executorId);
    overdue.add(executorId);
    const reason = sparkAppId
      ? `${master} has not given ${sparkAppId} an executor of ${describeSize(context)}. Its machines are busy, or too small`
      : `spark-submit has not been accepted by ${master} yet`;
    reports.waiting(executorId, reason);
  }

  function receive(message: FromLauncher): void {
    if ('executorId' in message) unplaced.delete(message.executorId);
    switch (message.type) {
      case 'registered':
        ({ sparkAppId } = message);
        return overdue.forEach((executorId) => reportWaiting(executorId));
      case 'stopped':
        return reports.failed(withOutput(`${master} has ended the application ${sparkAppId}`, output()));
      case 'running':
        return reports.running(message.executorId);
      case 'exited':
        return reports.ended(
          message.executorId,
          describeEnd(`Its process on the Spark worker ${message.host}`, message.code, message.output),
          true,
        );
      case 'lost':
        return reports.ended(message.executorId, `Spark lost its slot: ${message.reason.slice(0, 2000)}`, false);
    }
  }
  server.once('connection', (socket: Socket) => {
    // A broken socket means that spark-submit is ending, which is reported with its output.
    createInterface({ input: toLauncher.pipe(socket) })
      .on('line', (line) => receive(JSON.parse(line)))
      .on('error', () => {});
    socket.on('error', () => {});
  });

  return {
    async launch(executorId) {
      const identity = { [EXECUTOR_VARIABLES.id]: executorId, [EXECUTOR_VARIABLES.secret]: context.secret };
      send({ type: 'launch', executorId, command: executorCommand(conf), variables: { ...variables, ...identity } });
      unplaced.add(executorId);
      setTimeout(() => reportWaiting(executorId), patienceMs);
    },

    async kill(executorId) {
      unplaced.delete(executorId);
      send({ type: 'kill', executorId });
    },

    async stop() {
      toLauncher.end();
      // Until it is registered, the launcher does not read. The JVM's shutdown hooks withdraw the application.
      setTimeout(() => submit.kill(), sparkAppId ? GRACE_MS : 0);
      setTimeout(() => submit.kill('SIGKILL'), 2 * GRACE_MS);
      await exited;
    },
  };
}
