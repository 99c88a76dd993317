export type RpcErrorCode =
  /** No token, or one that the server does not know. */
  | 'unauthenticated'
  | 'forbidden'
  | 'invalid'
  | 'not-found'
  /** An idempotency key that was used for another request. */
  | 'conflict'
  | 'too-large'
  | 'queue-full'
  | 'disk-full'
  /** The other side runs a version that this one cannot work with. */
  | 'mismatch'
  /** No connection could be made, so nothing was sent. */
  | 'unreachable'
  /** Something listens at the address, but not a Firesteel RPC port. */
  | 'not-rpc'
  /** The connection ended. A request in flight may or may not have taken effect. */
  | 'disconnected'
  /** A handler threw some other error. */
  | 'internal';

/** A refusal or failure whose code survives the trip between processes. */
export class RpcError extends Error {
  override name = 'RpcError';
  readonly code: RpcErrorCode;

  constructor(code: RpcErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export interface WireError {
  code: RpcErrorCode;
  message: string;
}

export function toWireError(error: unknown): WireError {
  return {
    code: error instanceof RpcError ? error.code : 'internal',
    message: error instanceof Error ? error.message : String(error),
  };
}
