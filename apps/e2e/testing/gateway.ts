import { randomUUID } from 'node:crypto';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SubmissionClient, type ClientOptions } from 'firesteel/client';
import { CLI, firesteel, start } from './processes.ts';

/** Starts `firesteel gateway` with these flags, on free ports and in a new home. Dispose of it to end it and its drivers. */
export async function startGateway(
  flags: string[] = [],
  variables: NodeJS.ProcessEnv = {},
  clientOptions: ClientOptions = {},
) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'firesteel-gateway-')));
  const token = randomUUID();
  const env = { FIRESTEEL_HOME: home, FIRESTEEL_TOKEN: token, ...variables };
  const launch = async (port: string, rpcPort: string) => {
    const running = start(process.execPath, [CLI, 'gateway', '--port', port, '--rpc-port', rpcPort, ...flags], { env });
    const [, master, rpcMaster, url, signInLink] = await running.printed(
      /Submit to +(\S+)\nWorkers join +(\S+)\nAPI docs +(\S+)\/docs\nCluster page +(\S+)\n/,
    );
    return { process: running, master, rpcMaster, url, signInLink };
  };

  const gateway = {
    ...(await launch('0', '0')),
    home,
    token,
    /** The variables under which a command or a job finds the token. */
    env,
    /** Runs a command such as `status`, with `--master` and the token. */
    firesteel: ([command, ...args]: string[], options: Parameters<typeof firesteel>[1] = {}) =>
      firesteel([command, '--master', gateway.master, ...args], { ...options, env: { ...env, ...options.env } }),
    /** Sends a request with the admin token. */
    fetch: (path: string, init: RequestInit = {}) =>
      fetch(gateway.url + path, {
        ...init,
        headers: { authorization: `Bearer ${token}`, ...(init.headers as object) },
      }),
    /** Ends the process alone, which leaves its drivers running. */
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      gateway.process.child.kill(signal);
      return gateway.process.ended;
    },
    /** Starts it again on the same ports and state, after `stop`. */
    async resume() {
      Object.assign(gateway, await launch(new URL(gateway.master).port, new URL(gateway.rpcMaster).port));
    },
  };
  const client = new SubmissionClient(gateway.master, { token, ...clientOptions });

  return Object.assign(gateway, {
    client,
    async [Symbol.asyncDispose]() {
      try {
        const { exitCode, signalCode } = gateway.process.child;
        if (exitCode !== null || signalCode !== null) await gateway.resume();
        await client.killAll();
        const { submissions } = await client.list({ state: ['RUNNING'] });
        await Promise.all(submissions.map(({ submissionId }) => client.wait(submissionId)));
      } finally {
        await Promise.all([client.close(), gateway.stop()]);
        rmSync(home, { recursive: true, force: true, maxRetries: 3 });
      }
    },
  });
}

export type TestGateway = Awaited<ReturnType<typeof startGateway>>;
