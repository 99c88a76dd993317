import type { Socket } from 'node:net';
import { deserialize, serialize } from 'node:v8';
import { RpcError, toWireError, type WireError } from './errors.ts';
import { Inflow, Outflow } from './flow.ts';
import { encodeHeader, FrameKind, type Frame, type FrameDecoder } from './frames.ts';
import type { ArgumentOf, CallContext, CallOptions, ItemOf, Limits, ReplyOf } from './protocol.ts';

const DEFAULT_MAX_MESSAGE_BYTES = 128 * 1024 * 1024;
const DEFAULT_TIMEOUT_MS = 120_000;
const PINGS_PER_TIMEOUT = 4;
const BODY_CHUNK_BYTES = 256 * 1024;
const MAX_CALLS_SERVED = 10_000;
const LINGER_MS = 5000;

type Handler = (argument: unknown, context: CallContext) => unknown;

/** One call, as either side sees it. Its body flows one way and its items the other. */
class Exchange implements CallContext {
  readonly inflow: Inflow;
  readonly outflow = new Outflow();
  reply: unknown;
  isOver = false;
  #controller: AbortController | undefined;

  constructor(returnCredit: (bytes: number) => void) {
    this.inflow = new Inflow(returnCredit);
  }

  get body(): AsyncIterable<Uint8Array> {
    return this.inflow as AsyncIterable<Uint8Array>;
  }

  get signal(): AbortSignal {
    return this.isOver ? AbortSignal.abort() : (this.#controller ??= new AbortController()).signal;
  }

  finish(error?: Error): void {
    this.isOver = true;
    this.inflow.end(error);
    this.outflow.credit(Infinity);
    this.#controller?.abort(error);
  }
}

/** One end of an authenticated connection. Either end may call the other; `Remote` is what the other end answers. */
export class Peer<Remote> {
  /** Resolves with the cause once the connection has ended. It never rejects. */
  readonly closed: Promise<RpcError>;
  /** This machine's address on the connection, at which the other side can probably reach it. */
  readonly localAddress: string;
  readonly remoteAddress: string;
  readonly #socket: Socket;
  readonly #decoder: FrameDecoder;
  readonly #exchanges = new Map<number, Exchange>();
  readonly #closing = Promise.withResolvers<RpcError>();
  #handlers: object = {};
  /** Frames that wait for the greeting to be sent. */
  #held: Buffer[] | undefined = [];
  #cause: RpcError | undefined;
  #nextId: number;
  #callsServed = 0;
  #silentPings = 0;
  #pinger: NodeJS.Timeout | undefined;

  /** The connecting side numbers its calls 1, 3, 5 and so on, and the listening side 2, 4, 6. */
  constructor(socket: Socket, decoder: FrameDecoder, firstId: 1 | 2, limits: Limits) {
    const { maxMessageBytes = DEFAULT_MAX_MESSAGE_BYTES, timeoutMs = DEFAULT_TIMEOUT_MS } = limits;
    this.closed = this.#closing.promise;
    this.localAddress = socket.localAddress ?? '';
    this.remoteAddress = socket.remoteAddress ?? '';
    this.#socket = socket;
    this.#decoder = decoder;
    this.#nextId = firstId;
    decoder.maxPayloadBytes = maxMessageBytes;
    socket.on('error', (error) => this.#abandon(error.message));
    socket.on('close', () => this.#abandon('the other side closed it'));
    if (timeoutMs > 0) this.#pinger = setInterval(() => this.#ping(timeoutMs), timeoutMs / PINGS_PER_TIMEOUT).unref();
  }

  /** Starts to take messages. `connect` and `listen` call it. */
  serve(handlers: object): void {
    this.#handlers = handlers;
    for (const bytes of this.#held ?? []) this.#socket.write(bytes);
    this.#held = undefined;
    this.#socket.on('data', (chunk: Buffer) => this.#receive(chunk)).resume();
    // Frames may have arrived together with the greeting. Whoever awaits this peer gets it before they are handled.
    setImmediate(() => this.#receive(Buffer.alloc(0)));
  }

  async call<Name extends keyof Remote & string>(
    name: Name,
    argument: ArgumentOf<Remote[Name]>,
    options: CallOptions = {},
  ): Promise<ReplyOf<Remote[Name]>> {
    using call = this.#open(name, argument, options);
    await call.exchange.inflow[Symbol.asyncIterator]().next();
    return call.exchange.reply as ReplyOf<Remote[Name]>;
  }

  /** Calls a method that streams its reply. The handler runs no further ahead than a few MiB. */
  async *stream<Name extends keyof Remote & string>(
    name: Name,
    argument: ArgumentOf<Remote[Name]>,
    options: CallOptions = {},
  ): AsyncGenerator<ItemOf<Remote[Name]>> {
    using call = this.#open(name, argument, options);
    yield* call.exchange.inflow as AsyncIterable<ItemOf<Remote[Name]>>;
  }

  /** Sends without waiting for an answer; nothing, once closed. A handler that throws ends the connection. */
  send<Name extends keyof Remote & string>(name: Name, argument: ArgumentOf<Remote[Name]>): void {
    this.#write(FrameKind.send, 0, [name, argument]);
  }

  /** Ends the connection after what was already sent. The other side's `closed` resolves with `cause`. */
  close(cause: RpcError = new RpcError('disconnected', 'The connection was closed')): void {
    this.#writeError(0, cause);
    this.#end(cause);
    this.#socket.destroySoon();
    setTimeout(() => this.#socket.destroy(), LINGER_MS).unref();
  }

  /** Lets the process exit while the connection is open. */
  unref(): void {
    this.#socket.unref();
  }

  ref(): void {
    this.#socket.ref();
  }

  #open(name: string, argument: unknown, { signal, body }: CallOptions): { exchange: Exchange } & Disposable {
    signal?.throwIfAborted();
    if (this.#cause) throw this.#cause;
    const id = this.#nextId;
    this.#nextId += 2;
    this.#write(FrameKind.call, id, [name, argument, body !== undefined]);
    const exchange = this.#begin(id);
    const cancel = (error?: Error): void => {
      if (!exchange.isOver) this.#write(FrameKind.cancel, id);
      this.#finish(id, error);
    };
    const onAbort = (): void => cancel(signal?.reason);
    signal?.addEventListener('abort', onAbort);
    if (body) {
      this.#pump(id, exchange, inChunks(body)).then(() => this.#write(FrameKind.end, id), cancel);
    }
    return {
      exchange,
      [Symbol.dispose]: () => {
        signal?.removeEventListener('abort', onAbort);
        cancel();
      },
    };
  }

  #begin(id: number): Exchange {
    const exchange = new Exchange((bytes) => this.#write(FrameKind.credit, id, bytes));
    this.#exchanges.set(id, exchange);
    return exchange;
  }

  #finish(id: number, error?: Error): void {
    this.#exchanges.get(id)?.finish(error);
    this.#exchanges.delete(id);
  }

  async #pump(id: number, exchange: Exchange, items: AsyncIterable<unknown>): Promise<void> {
    for await (const item of items) {
      if (exchange.isOver) return;
      await exchange.outflow.spend(this.#write(FrameKind.item, id, item));
    }
  }

  #write(kind: FrameKind, id: number, value?: unknown): number {
    if (this.#cause) return 0;
    const payload = serialize(value);
    const limit = this.#decoder.maxPayloadBytes;
    if (payload.length > limit) {
      throw new RpcError('too-large', `A message of ${payload.length} bytes is over the limit of ${limit}`);
    }
    const header = encodeHeader(kind, id, payload.length);
    if (this.#held) {
      this.#held.push(header, payload);
    } else {
      this.#socket.cork();
      this.#socket.write(header);
      this.#socket.write(payload);
      this.#socket.uncork();
    }
    // Calls and one-way messages have no window, so a side that never reads must not fill this one's memory.
    if (this.#socket.writableLength > 8 * Math.max(limit, DEFAULT_MAX_MESSAGE_BYTES / 8)) {
      this.#abandon('the other side does not read');
    }
    return payload.length;
  }

  /** An error may quote a whole argument, and nobody could be told that it is too large to send. */
  #writeError(id: number, error: unknown): void {
    const { code, message } = toWireError(error);
    this.#write(FrameKind.error, id, { code, message: message.slice(0, this.#decoder.maxPayloadBytes / 4) });
  }

  #receive(chunk: Buffer): void {
    this.#silentPings = 0;
    try {
      this.#decoder.push(chunk);
      for (let frame; !this.#cause && (frame = this.#decoder.next());) this.#dispatch(frame);
    } catch (error) {
      this.#reject(error);
    }
  }

  #dispatch({ kind, id, payload }: Frame): void {
    const value: unknown = deserialize(payload);
    // Frames of a call that this side has given up may still arrive.
    const exchange = this.#exchanges.get(id);
    switch (kind) {
      case FrameKind.call: {
        if (exchange || id === 0 || id % 2 === this.#nextId % 2) throw new Error(`the call id ${id} is not free`);
        const [name, argument, hasBody] = value as [string, unknown, boolean];
        return void this.#answer(id, name, argument, hasBody);
      }
      case FrameKind.send: {
        const [name, argument] = value as [string, unknown];
        const outcome = this.#invoke(name, argument, ONE_WAY);
        if (outcome instanceof Promise) outcome.catch((error: unknown) => this.#reject(error));
        return;
      }
      case FrameKind.reply:
        if (exchange) exchange.reply = value;
        return this.#finish(id);
      case FrameKind.error: {
        const error = new RpcError((value as WireError).code, (value as WireError).message);
        if (id !== 0) return this.#finish(id, error);
        this.#end(error);
        return void this.#socket.destroy();
      }
      case FrameKind.cancel:
        return this.#finish(id, new RpcError('disconnected', 'The caller gave up'));
      case FrameKind.item:
        return exchange?.inflow.push(value, payload.length);
      case FrameKind.end:
        return exchange?.inflow.end();
      case FrameKind.credit:
        return exchange?.outflow.credit(Number(value));
      case FrameKind.ping:
        return void this.#write(FrameKind.pong, 0);
      case FrameKind.pong:
        return;
      default:
        throw new Error(`the frame kind ${kind} is unknown`);
    }
  }

  #invoke(name: string, argument: unknown, context: CallContext): unknown {
    if (!Object.hasOwn(this.#handlers, name)) throw new RpcError('invalid', `There is no method ${name}`);
    return (this.#handlers as Record<string, Handler>)[name](argument, context);
  }

  async #answer(id: number, name: string, argument: unknown, hasBody: boolean): Promise<void> {
    const exchange = this.#begin(id);
    if (!hasBody) exchange.inflow.end();
    try {
      if (++this.#callsServed > MAX_CALLS_SERVED) throw new RpcError('queue-full', 'Too many calls are in progress');
      const reply = await this.#invoke(name, argument, exchange);
      const isStream = Symbol.asyncIterator in Object(reply);
      if (isStream) await this.#pump(id, exchange, reply as AsyncIterable<unknown>);
      this.#write(FrameKind.reply, id, isStream ? undefined : reply);
    } catch (error) {
      this.#writeError(id, error);
    } finally {
      this.#callsServed--;
      this.#finish(id);
    }
  }

  // Counting pings rather than reading the clock keeps a pause of this process from being blamed on the other.
  #ping(timeoutMs: number): void {
    if (this.#silentPings++ < PINGS_PER_TIMEOUT) this.#write(FrameKind.ping, 0);
    else this.#abandon(`it was silent for ${timeoutMs / 1000} s`);
  }

  #reject(error: unknown): void {
    const { message } = toWireError(error);
    this.close(new RpcError('disconnected', `A message could not be handled: ${message}`, { cause: error }));
  }

  #abandon(reason: string): void {
    this.#end(new RpcError('disconnected', `The connection to ${this.remoteAddress} was lost: ${reason}`));
    this.#socket.destroy();
  }

  #end(cause: RpcError): void {
    if (this.#cause) return;
    this.#cause = cause;
    clearInterval(this.#pinger);
    for (const id of this.#exchanges.keys()) this.#finish(id, cause);
    this.#closing.resolve(cause);
  }
}

/** The context of a message that is not answered, and so is over at once. */
const ONE_WAY = new Exchange(() => {});
ONE_WAY.finish();

async function* inChunks(body: NonNullable<CallOptions['body']>): AsyncGenerator<Uint8Array> {
  for await (const bytes of body) {
    for (let at = 0; at < bytes.length; at += BODY_CHUNK_BYTES) yield bytes.subarray(at, at + BODY_CHUNK_BYTES);
  }
}
