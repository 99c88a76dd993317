import { once } from 'node:events';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { HttpGuard, newToken, sameToken } from '@firesteel/rpc';

export type Fetch = (request: Request) => Response | Promise<Response>;

export interface UiServerOptions {
  host: string;
  /** The first that is free is taken. */
  ports: readonly number[];
  /** The name in the server's links, if it is not `host`. */
  publicHost?: string;
  basePath?: string;
  allowedHosts?: readonly string[];
  /** What `Authorization: Bearer` must give. With `anonymous`, nothing need be given. */
  token: string | undefined;
  anonymous?: boolean;
  /** Whether the server lets the process end. */
  unref?: boolean;
  fetch: Fetch;
}

export interface UiServer {
  url: string;
  /** Signs one browser in. */
  signInUrl: string;
  close(): Promise<void>;
}

/** Listens under the token rule. Nothing but `node:http` is loaded before the first request. */
export async function serveUi(options: UiServerOptions): Promise<UiServer> {
  const { host, publicHost, allowedHosts = [], token, basePath = '' } = options;
  const linkToken = newToken();
  const guard = new HttpGuard<true>({
    authenticate: (given) =>
      sameToken(given, linkToken) || (token !== undefined && sameToken(given, token)) || undefined,
    anonymous: options.anonymous || undefined,
    allowedHosts: [host, publicHost ?? host, ...allowedHosts],
  });
  const guarded: Fetch = (request) => {
    const admission = guard.check(request);
    if (admission.kind === 'admitted') return options.fetch(request);
    if (admission.kind === 'reply') return admission.response;
    return new Response(`${admission.message}\n`, { status: admission.status });
  };

  let listener: Promise<(request: IncomingMessage, response: ServerResponse) => Promise<void>> | undefined;
  // An `import` of node:http would also load its WebSocket client.
  const server = process.getBuiltinModule('node:http').createServer((request, response) => {
    // This runs in the user's process, whose global Request must stay as it is.
    listener ??= import('@hono/node-server').then(({ getRequestListener }) =>
      getRequestListener(guarded, { overrideGlobalObjects: false }),
    );
    listener.then((listen) => listen(request, response)).catch((error: Error) => response.destroy(error));
  });
  if (options.unref) server.unref().on('connection', (socket) => socket.unref());
  await listenOnFirstFree(server, host, options.ports);

  const name = publicHost ?? (host === '0.0.0.0' || host === '::' ? 'localhost' : host);
  const url = `http://${name.includes(':') ? `[${name}]` : name}:${(server.address() as AddressInfo).port}${basePath}`;
  return {
    url,
    signInUrl: guard.signInLink(`${url}/`, linkToken),
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

async function listenOnFirstFree(server: Server, host: string, ports: readonly number[]): Promise<void> {
  for (const port of ports) {
    try {
      await once(server.listen(port, host), 'listening');
      return;
    } catch (cause) {
      const { code } = cause as NodeJS.ErrnoException;
      if (code === 'EADDRINUSE' && port !== ports.at(-1)) continue;
      throw new Error(`The UI cannot listen on ${host}:${port}: ${code}`, { cause });
    }
  }
}
