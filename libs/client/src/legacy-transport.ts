import { connect, RpcError, type ConnectOptions, type Peer, type SubmissionProtocol } from '@firesteel/rpc';
import { SubmissionError } from './errors.ts';
import type { Transport } from './transport.ts';
import type {
  Created,
  CreateRequest,
  DriverState,
  KillOutcome,
  Submission,
  SubmissionFilter,
  SubmissionPage,
} from './types.ts';

/** The submission gateway on a Firesteel master's RPC port. */
export class LegacyTransport implements Transport {
  readonly isFiresteel = true;
  readonly #peer: Peer<SubmissionProtocol>;
  #callsInFlight = 0;

  private constructor(peer: Peer<SubmissionProtocol>) {
    this.#peer = peer;
    peer.unref();
  }

  static async open(options: Omit<ConnectOptions<object>, 'service'>): Promise<LegacyTransport> {
    return new LegacyTransport(
      await connect<SubmissionProtocol>({ ...options, service: 'submissions' }).catch(rethrow),
    );
  }

  create(request: Required<CreateRequest>, idempotencyKey: string, signal: AbortSignal): Promise<Created> {
    return this.#await(this.#peer.call('create', { ...request, idempotencyKey }, { signal }));
  }

  status(submissionId: string, signal: AbortSignal): Promise<Submission | undefined> {
    return this.#await(this.#peer.call('status', submissionId, { signal }));
  }

  kill(submissionId: string, signal: AbortSignal): Promise<KillOutcome> {
    return this.#await(this.#peer.call('kill', submissionId, { signal }));
  }

  killAll(signal: AbortSignal): Promise<void> {
    return this.#await(this.#peer.call('killAll', undefined, { signal }));
  }

  clear(signal: AbortSignal): Promise<void> {
    return this.#await(this.#peer.call('clear', undefined, { signal }));
  }

  async ready(signal: AbortSignal): Promise<boolean> {
    await this.list({ limit: 1 }, signal);
    return true;
  }

  list({ state: states, ...filter }: SubmissionFilter, signal: AbortSignal): Promise<SubmissionPage> {
    return this.#await(this.#peer.call('list', { states, ...filter }, { signal }));
  }

  wait({ submissionId, driverState }: Submission, timeoutMs: number, signal: AbortSignal): Promise<Submission> {
    return this.#await(
      this.#peer.call('wait', { submissionId, from: driverState as DriverState, timeoutMs }, { signal }),
    );
  }

  async *logs(submissionId: string, offset: number, follow: boolean, signal: AbortSignal): AsyncGenerator<Uint8Array> {
    using _call = this.#hold();
    try {
      yield* this.#peer.stream('logs', { submissionId, offset, follow }, { signal });
    } catch (error) {
      rethrow(error);
    }
  }

  hasUpload(digest: string, signal: AbortSignal): Promise<boolean> {
    return this.#await(this.#peer.call('hasUpload', digest, { signal }));
  }

  async upload(bytes: Uint8Array, signal: AbortSignal): Promise<void> {
    await this.#await(this.#peer.call('upload', undefined, { body: [bytes], signal }));
  }

  close(): void {
    this.#peer.close();
  }

  async #await<Reply>(call: Promise<Reply>): Promise<Reply> {
    using _call = this.#hold();
    return await call.catch(rethrow);
  }

  /** Only a call in flight keeps the process alive, as with REST. */
  #hold(): Disposable {
    if (this.#callsInFlight++ === 0) this.#peer.ref();
    return {
      [Symbol.dispose]: () => {
        if (--this.#callsInFlight === 0) this.#peer.unref();
      },
    };
  }
}

function rethrow(error: unknown): never {
  if (!(error instanceof RpcError)) throw error;
  const code = error.code === 'not-rpc' ? 'wrong-port' : error.code === 'mismatch' ? 'unsupported' : error.code;
  throw new SubmissionError(code, error.message, { cause: error });
}
