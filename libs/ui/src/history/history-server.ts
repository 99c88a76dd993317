import { readdir } from 'node:fs/promises';
import { resolve } from 'node:path';
import { localFolder } from '@firesteel/events';
import { adminToken } from '@firesteel/rpc';
import { serveUi, type UiServer } from '../ui-server.ts';

export interface HistoryServerOptions {
  /** A path or a `file:` URL. */
  folder: string;
  host: string;
  port: number;
  auth: 'token' | 'none';
  allowedHosts?: readonly string[];
}

/** Serves the event logs of a folder, Firesteel's and Apache Spark's. */
export async function startHistoryServer(options: HistoryServerOptions): Promise<UiServer> {
  const folder = resolve(localFolder(options.folder));
  await readdir(folder).catch((cause: NodeJS.ErrnoException) => {
    throw new Error(`Cannot read the folder of event logs ${folder}: ${cause.code}`, { cause });
  });
  const [{ History }, { answerHistory }] = await Promise.all([import('./history.ts'), import('./history-ui.ts')]);
  const history = new History();
  return serveUi({
    host: options.host,
    ports: [options.port],
    publicHost: process.env.SPARK_PUBLIC_DNS || undefined,
    allowedHosts: options.allowedHosts,
    token: options.auth === 'token' ? adminToken() : undefined,
    anonymous: options.auth === 'none',
    fetch: (request) => answerHistory(request, new URL(request.url).pathname, history, folder),
  });
}
