// Stands in for a submitted job: registers with its own credential, and ends once an executor has greeted it.
import { Conf, launchSettings } from '@firesteel/config';
import { listen } from '@firesteel/rpc';
import { ApplicationClient } from '../index.ts';

const conf = new Conf(launchSettings());
const { port } = await listen({ accept: () => ({ hello: () => process.exit(0) }) });
const client = await ApplicationClient.register({
  master: conf.get('spark.master'),
  name: 'stand-in',
  conf,
  jobFile: process.env.FIRESTEEL_JOB_FILE,
  listen: (host) => ({ host, port }),
  secret: '',
  listener: { executorChanged() {}, executorLost() {}, waiting() {}, failed: () => process.exit(1) },
});
client.wantCores(Infinity);
