import { mkdirSync } from 'node:fs';
import { Conf, parse } from '@firesteel/config';
import { eventLogFolder } from '@firesteel/events';
import { startHistoryServer, type HistoryServerOptions } from '@firesteel/ui';
import { command, untilSignal, valueOf } from '../command.ts';

export async function run(args: string[]): Promise<void> {
  const defaultFolder = eventLogFolder(new Conf());
  const { dir, ...options } = command('history')
    .description("Serves event logs, Firesteel's and Apache Spark's, with the UI and the monitoring API.")
    .option('--dir <folder>', 'the folder of event logs', defaultFolder)
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--port <port>', 'the port, or 0 for any', valueOf(parse.integer(0, 65_535)), 18_080)
    .option(
      '--auth <token|none>',
      'whether requests need the admin token',
      valueOf(parse.oneOf('token', 'none')),
      'token',
    )
    .option('--allowed-hosts <names>', 'further names that the Host header may have, with commas', valueOf(parse.list))
    .parse(args, { from: 'user' })
    .opts<{ dir: string } & Omit<HistoryServerOptions, 'folder'>>();
  // No application need have run yet.
  if (dir === defaultFolder) mkdirSync(dir, { recursive: true, mode: 0o700 });
  const server = await startHistoryServer({ ...options, folder: dir });
  const stopped = untilSignal();
  console.log(`Serving the event logs of ${dir} at ${server.url}`);
  if (options.auth === 'token') console.log(`Sign in: ${server.signInUrl}`);
  await stopped;
  await server.close();
}
