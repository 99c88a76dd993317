import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTcpServer, type AddressInfo, type Server } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export interface Seen {
  action: string;
  headers: IncomingMessage['headers'];
  url: URL;
  body: any;
}

/** Fields of a JSON reply, or nothing if the function has answered, or never will. */
type Script = (seen: Seen, response: ServerResponse) => object | void;

async function address(server: Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A REST server that plays a master of this version. `seen` leaves out `readyz`. */
export async function scriptedMaster(serverSparkVersion: string, script: Script) {
  const seen: Seen[] = [];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url!, 'http://master');
    const action = url.pathname.split('/')[3];
    const entry = { action, url, headers: request.headers, body: JSON.parse((await text(request)) || 'null') };
    const reply = action === 'readyz' ? {} : (seen.push(entry), script(entry, response));
    if (reply) response.end(JSON.stringify({ action: 'Response', serverSparkVersion, success: true, ...reply }));
  });
  onTestFinished(() => server.closeAllConnections());
  return { address: await address(server), seen };
}

/** Answers as a Spark master's web UI does. */
export function webUi() {
  return address(
    createServer(({ method }, response) => response.writeHead(method === 'GET' ? 200 : 405).end('<html>')),
  );
}

/** Closes on the first bytes, as Spark's RPC port does. */
export function closingPort() {
  return address(createTcpServer((socket) => socket.on('error', () => {}).on('data', () => socket.destroy())));
}

export async function closedPort() {
  await using server = createTcpServer();
  return await address(server);
}
