import { hash } from 'node:crypto';
import { once } from 'node:events';
import { connect as connectTcp, createServer, isIP, type AddressInfo, type Socket } from 'node:net';
import type { ConnectionOptions, TlsOptions } from 'node:tls';
import type { HostPort } from '@firesteel/config';
import { RpcError, toWireError, type WireError } from './errors.ts';
import { encodeHeader, FrameDecoder, FrameKind, MAGIC } from './frames.ts';
import { Peer } from './peer.ts';
import type { Handlers, Limits } from './protocol.ts';

const MAX_GREETING_BYTES = 4096;
const GREETING_TIMEOUT_MS = 20_000;
const KEEP_ALIVE_DELAY_MS = 60_000;

/** What a client says first. Until it is accepted, only this much JSON is read from it. */
export interface Greeting {
  /** Which of the port's protocols the client wants. */
  service: string;
  token?: string;
}

/** PEM text. */
export interface ServerTls {
  cert: string | Buffer;
  key: string | Buffer;
}

export interface ClientTls {
  /** PEM text of the authorities to trust in place of Node's, which include `NODE_EXTRA_CA_CERTS`. */
  ca?: string | Buffer;
}

/** TLS without certificates, between two sides that both know a long random secret. */
export interface SharedSecretTls {
  sharedSecret: string;
}

export interface ConnectOptions<Local> extends HostPort, Greeting, Limits {
  tls?: ClientTls | SharedSecretTls;
  /** What the server may call on this side. */
  handlers?: Handlers<Local>;
  /** Gives up on connecting. It has no effect on the open connection. */
  signal?: AbortSignal;
}

export interface ListenOptions<Remote> extends Limits {
  /** Loopback if unset. */
  host?: string;
  /** A free one if unset. */
  port?: number;
  tls?: ServerTls | SharedSecretTls;
  /** Checks the token, and returns the `Handlers` for this client or throws an `RpcError` to refuse it. */
  accept: (greeting: Greeting, peer: Peer<Remote>) => object;
}

export interface RpcServer extends AsyncDisposable {
  readonly port: number;
  /** Also ends every connection. */
  close(): Promise<void>;
  /** Lets the process exit while the port is open. Connections have their own `unref`. */
  unref(): void;
}

/**
 * Opens an authenticated connection.
 *
 * @example
 * const peer = await connect<SubmissionProtocol>({ host, port, service: 'submissions', token });
 * const status = await peer.call('status', submissionId);
 */
export async function connect<Remote, Local = object>(options: ConnectOptions<Local>): Promise<Peer<Remote>> {
  const { port, tls, service, token, signal } = options;
  signal?.throwIfAborted();
  const host = withoutBrackets(options.host);
  const socket = tls
    ? process.getBuiltinModule('node:tls').connect({ host, port, ...clientTlsOptions(tls, host) })
    : connectTcp({ host, port });
  const abort = (): void => void socket.destroy();
  signal?.addEventListener('abort', abort);
  let connected = false;
  socket.once(tls ? 'secureConnect' : 'connect', () => {
    connected = true;
    writeGreeting(socket, { service, token });
  });

  const decoder = new FrameDecoder(MAX_GREETING_BYTES);
  const { refusal } = await readGreeting<{ refusal?: WireError }>(socket, decoder, options.timeoutMs === 0)
    .catch((cause: Error) => {
      signal?.throwIfAborted();
      const address = `${options.host}:${port}`;
      throw connected
        ? new RpcError('not-rpc', `${address} did not answer as a Firesteel RPC port: ${cause.message}`, { cause })
        : new RpcError('unreachable', `Cannot connect to ${address}: ${cause.message}`, { cause });
    })
    .finally(() => signal?.removeEventListener('abort', abort));
  if (refusal) {
    socket.destroy();
    throw new RpcError(refusal.code, refusal.message);
  }
  const peer = new Peer<Remote>(socket, decoder, 1, options);
  peer.serve(options.handlers ?? {});
  return peer;
}

/** Opens an RPC port. Anything but a Firesteel client, an HTTP request for one, is closed without a reply. */
export async function listen<Remote = object>(options: ListenOptions<Remote>): Promise<RpcServer> {
  const onClient = (socket: Socket): void => void admit(socket, options);
  const server = options.tls
    ? process
        .getBuiltinModule('node:tls')
        .createServer({ ...serverTlsOptions(options.tls), handshakeTimeout: GREETING_TIMEOUT_MS }, onClient)
    : createServer(onClient);
  const sockets = new Set<Socket>();
  server.on('connection', (socket: Socket) => {
    sockets.add(socket.on('close', () => sockets.delete(socket)));
  });
  server.on('tlsClientError', (_error: Error, socket: Socket) => socket.destroy());
  await once(server.listen(options.port ?? 0, withoutBrackets(options.host ?? '127.0.0.1')), 'listening');

  const close = async (): Promise<void> => {
    for (const socket of sockets) socket.destroy();
    await new Promise((resolve) => server.close(resolve));
  };
  return {
    port: (server.address() as AddressInfo).port,
    close,
    [Symbol.asyncDispose]: close,
    unref: () => server.unref(),
  };
}

async function admit<Remote>(socket: Socket, options: ListenOptions<Remote>): Promise<void> {
  const decoder = new FrameDecoder(MAX_GREETING_BYTES);
  const greeting = await readGreeting<Record<string, unknown>>(socket, decoder).catch(() => undefined);
  const { service, token } = greeting ?? {};
  if (typeof service !== 'string' || (token !== undefined && typeof token !== 'string')) return void socket.destroy();

  // The answer must precede whatever `accept` sends, so the peer is mute until it is served.
  const peer = new Peer<Remote>(socket, decoder, 2, options);
  try {
    const handlers = options.accept({ service, token }, peer);
    writeGreeting(socket, {});
    peer.serve(handlers);
  } catch (error) {
    writeGreeting(socket, { refusal: toWireError(error) });
    socket.destroySoon();
  }
}

/** OpenSSL ties a key from a callback to SHA-256. */
const SHARED_SECRET_TLS = { minVersion: 'TLSv1.3', ciphers: 'TLS_AES_128_GCM_SHA256' } as const;

function keyOf({ sharedSecret }: SharedSecretTls): Buffer {
  return hash('sha256', `tls:${sharedSecret}`, 'buffer');
}

function clientTlsOptions(tls: ClientTls | SharedSecretTls, host: string): ConnectionOptions {
  if (!('sharedSecret' in tls)) return { ca: tls.ca, servername: isIP(host) ? undefined : host };
  const pskCallback: ConnectionOptions['pskCallback'] = () => ({ psk: keyOf(tls), identity: 'firesteel' });
  // With no authority to trust, no certificate can stand in for the secret.
  return { ...SHARED_SECRET_TLS, pskCallback, ca: [], checkServerIdentity: () => undefined };
}

function serverTlsOptions(tls: ServerTls | SharedSecretTls): TlsOptions {
  return 'sharedSecret' in tls ? { ...SHARED_SECRET_TLS, pskCallback: () => keyOf(tls) } : tls;
}

function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}

function writeGreeting(socket: Socket, greeting: object): void {
  const payload = Buffer.from(JSON.stringify(greeting));
  socket.setNoDelay().setKeepAlive(true, KEEP_ALIVE_DELAY_MS);
  socket.write(Buffer.concat([MAGIC, encodeHeader(FrameKind.greeting, 0, payload.length), payload]));
}

/** Leaves the socket paused, or destroyed if no greeting came. A patient side limits only the time to connect. */
function readGreeting<Content>(socket: Socket, decoder: FrameDecoder, isPatient = false): Promise<Content> {
  const { promise, resolve, reject } = Promise.withResolvers<Content>();
  const timer = setTimeout(() => socket.destroy(new Error('it did not answer in time')), GREETING_TIMEOUT_MS);
  if (isPatient) socket.once('connect', () => (clearTimeout(timer), socket.setKeepAlive(true, KEEP_ALIVE_DELAY_MS)));
  socket.on('error', reject).on('close', () => reject(new Error('it closed the connection')));
  socket.on('data', function onData(chunk: Buffer) {
    try {
      decoder.push(chunk);
      const frame = decoder.next();
      if (!frame) return;
      resolve(Object(JSON.parse(frame.payload.toString())));
      socket.off('data', onData).pause();
    } catch (error) {
      socket.destroy(error as Error);
    }
  });
  return promise.finally(() => clearTimeout(timer));
}
