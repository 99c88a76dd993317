/*
 * A protocol is an interface whose methods take at most one argument. A method that returns an `AsyncIterable`
 * streams its reply. Arguments, replies and items are whatever `structuredClone` copies, binary data included.
 */

export type ArgumentOf<Method> = Method extends (...all: infer All) => unknown ? All[0] : never;
export type ReplyOf<Method> = Method extends (...all: never[]) => infer Reply ? Reply : never;
export type ItemOf<Method> = ReplyOf<Method> extends AsyncIterable<infer Item> ? Item : never;

export interface CallOptions {
  /** Gives up on the call, and aborts the handler's signal. */
  signal?: AbortSignal;
  /** Bytes to stream to the handler, no faster than it reads them. */
  body?: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export interface CallContext {
  /** Aborted when the call is over: answered, given up or disconnected. */
  readonly signal: AbortSignal;
  readonly body: AsyncIterable<Uint8Array>;
}

/** Handlers start in the order in which their messages were sent. */
export type Handlers<Protocol> = {
  [Name in keyof Protocol]: (
    argument: ArgumentOf<Protocol[Name]>,
    context: CallContext,
  ) => ReplyOf<Protocol[Name]> | Promise<ReplyOf<Protocol[Name]>>;
};

export interface Limits {
  /** The largest argument, reply or item; 128 MiB if unset. Streams have no limit on their length. */
  maxMessageBytes?: number;
  /**
   * Closes a connection whose other side has answered nothing for this long; 120 s if unset. With 0 only TCP's
   * keep-alive watches it, which suits a peer that may block its event loop.
   */
  timeoutMs?: number;
}
