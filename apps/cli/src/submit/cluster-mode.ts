import { resolve } from 'node:path';
import type { Conf } from '@firesteel/config';
import { CommandError, requireJobFile } from '../failure.ts';
import { printJson } from '../output.ts';
import { awaitEnd, kill, showStatus } from '../remote/actions.ts';
import { connect } from '../remote/connect.ts';
import type { Submission, SubmitOptions } from './submission.ts';

/** These say how to reach the gateway. Leaving them out keeps a repeat the same request, whichever way it goes. */
const CLIENT_KEYS = [
  'spark.master',
  'spark.master.rest.enabled',
  'spark.standalone.submit.waitAppCompletion',
  'spark.submit.deployMode',
  'spark.submit.reconnectTimeout',
  'spark.submit.requestTimeout',
];

export async function sendToCluster({ file, args, forJvm, conf, env, options }: Submission): Promise<void> {
  // A JAR's path, like a URL, is for the worker to read.
  if (!forJvm && !URL.canParse(file)) requireJobFile(resolve(file));
  await using remote = connect(conf, options.json);
  const settings = conf.toRecord();
  for (const key of CLIENT_KEYS) delete settings[key];
  const { class: mainClass, idempotencyKey } = options;
  const created = await remote.client.submit(file, { args, conf: settings, env, mainClass, idempotencyKey });

  const { submissionId, repeated } = created;
  if (repeated) console.error(`This idempotency key was used before, for ${submissionId}. Nothing new was started.`);
  if (options.wait || conf.get('spark.standalone.submit.waitAppCompletion')) {
    await awaitEnd(remote, submissionId, { withLog: true });
  } else if (options.json) {
    printJson(created);
  } else {
    console.log(submissionId);
  }
}

/** `--status` and `--kill`. */
export async function actOnSubmission(conf: Conf, options: SubmitOptions): Promise<void> {
  if (options.status !== undefined && options.kill !== undefined)
    throw new CommandError('Give --status or --kill, not both.');
  await using remote = connect(conf, options.json);
  await (options.kill === undefined ? showStatus(remote, options.status!) : kill(remote, options.kill));
}
