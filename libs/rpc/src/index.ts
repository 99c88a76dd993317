export {
  connect,
  listen,
  type ClientTls,
  type ConnectOptions,
  type Greeting,
  type ListenOptions,
  type RpcServer,
  type ServerTls,
  type SharedSecretTls,
} from './connection.ts';
export { RpcError, type RpcErrorCode } from './errors.ts';
export { WINDOW_BYTES } from './flow.ts';
export { HttpGuard, type Admission, type HttpGuardOptions } from './http-guard.ts';
export type { Peer } from './peer.ts';
export type { CallContext, CallOptions, Handlers, Limits } from './protocol.ts';
export * from './submissions.ts';
export { adminToken, clientToken, hashToken, isLoopback, newToken, sameToken, tokenMatcher } from './tokens.ts';
