import { SubmissionClient } from '@firesteel/sdk';
import { Conf } from '@firesteel/config';
import type { Command } from 'commander';
import { command } from '../command.ts';
import { warn } from '../failure.ts';
import { confOptions, resolveSettings } from '../submit/settings.ts';

const DEFAULT_MASTER = 'spark://127.0.0.1:6066';

/** A gateway as a command talks to it. */
export interface Remote extends AsyncDisposable {
  client: SubmissionClient;
  master: string;
  /** Whether results are printed as JSON. */
  json: boolean;
}

/** The parser of a command that talks to a gateway. */
export function remoteCommand(name: string, description: string): Command {
  return confOptions(
    command(name)
      .description(description)
      .option('--master <url>', `the gateway (default: ${DEFAULT_MASTER})`)
      .option('--json', 'print JSON'),
  );
}

export function connect(conf: Conf, json = false): Remote {
  const master = conf.getText('spark.master') ?? DEFAULT_MASTER;
  const client = new SubmissionClient(master, {
    rest: conf.get('spark.master.rest.enabled'),
    timeoutMs: conf.get('spark.submit.requestTimeout'),
    reconnectMs: conf.get('spark.submit.reconnectTimeout'),
    onWarning: warn,
  });
  return { client, master, json, [Symbol.asyncDispose]: () => client.close() };
}

/** Parses the arguments of a `remoteCommand`, and connects as they say. */
export async function parseAndConnect(parser: Command, args: string[]): Promise<Remote> {
  parser.parse(args, { from: 'user' });
  return connect(new Conf(await resolveSettings(parser)), parser.getOptionValue('json'));
}
