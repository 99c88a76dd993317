// Stands in for the executor program: runs the job file, tells the driver what it was given, and ends with the driver.
import { readdirSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { connect } from '@firesteel/rpc';
import { readExecutorLaunch, reportExecutorRunning } from '../application/executor-launch.ts';

const launch = await readExecutorLaunch();
const { answer } = await import(pathToFileURL(launch.jobFile).href);
const driver = await connect({ ...launch.driver, service: 'executors', token: launch.secret });
reportExecutorRunning();
driver.send('hello', {
  launch,
  answer,
  pid: process.pid,
  env: { ...process.env },
  argv: process.argv,
  files: readdirSync('.'),
});
await driver.closed;
