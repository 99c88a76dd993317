import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Bundle } from '@firesteel/bundle';
import { isFinalState } from '@firesteel/rpc';
import { prepareApplication, type Application } from './application.ts';
import { createOnce } from './create-once.ts';
import type { Endpoint } from './endpoint.ts';
import { hasCode, isConnectionFailure, SubmissionError } from './errors.ts';
import { Masters } from './masters.ts';
import type { Transport } from './transport.ts';
import type {
  CallOptions,
  ClientOptions,
  Created,
  CreateOptions,
  CreateRequest,
  KillOutcome,
  LogOptions,
  Submission,
  SubmissionFilter,
  SubmissionPage,
  SubmitOptions,
} from './types.ts';

type Located = { status: Submission; transport: Transport };
type Request<Reply> = (transport: Transport, signal: AbortSignal) => Promise<Reply>;

/** The slowest link that an upload is given time for. */
const UPLOAD_BYTES_PER_MS = 50;
const LOG_RESUME_PAUSE_MS = 250;

/**
 * Submits to, and asks, a Firesteel gateway, an Apache Spark master or a Mesos dispatcher.
 *
 * @example
 * await using client = new SubmissionClient('spark://a:6066,b:6066', { token });
 * const { submissionId } = await client.submit('job.ts', { args: ['logs/'] });
 * for await (const line of client.logs(submissionId, { follow: true })) console.log(line);
 * const { driverState, exitCode } = await client.wait(submissionId);
 */
export class SubmissionClient implements AsyncDisposable {
  readonly #masters: Masters;
  readonly #closing = new AbortController();

  constructor(master: string, options: ClientOptions = {}) {
    this.#masters = new Masters(master, options);
  }

  /** Bundles a job with what it imports, uploads that unless the gateway has it, and creates a submission. */
  async submit(file: string, options: SubmitOptions = {}): Promise<Created> {
    return this.#create(await prepareApplication(file, options), options);
  }

  /** Creates a submission of a resource that a worker can fetch. It starts at most one driver, whatever fails. */
  create(request: CreateRequest, options: CreateOptions = {}): Promise<Created> {
    return this.#create({ request }, options);
  }

  /** Throws `not-found` if no master knows the submission. */
  status(submissionId: string, options: CallOptions = {}): Promise<Submission> {
    return this.#ask((transport, signal) => known(submissionId, transport.status(submissionId, signal)), options);
  }

  /** Asks for the driver to be ended. `wait` tells when it has. */
  async kill(submissionId: string, options: CallOptions = {}): Promise<KillOutcome> {
    let outcome: KillOutcome | undefined;
    const request: Request<KillOutcome> = async (transport, signal) => {
      outcome = await transport.kill(submissionId, signal);
      if (outcome.success) return outcome;
      // The submission may be another master's.
      throw new SubmissionError('not-found', outcome.message);
    };
    return this.#ask(request, options).catch((error: unknown) => {
      if (outcome && (hasCode(error, 'not-found') || isConnectionFailure(error))) return outcome;
      throw error;
    });
  }

  /** Kills every submission that this token may see. */
  killAll(options: CallOptions = {}): Promise<void> {
    return this.#ask((transport, signal) => transport.killAll(signal), options);
  }

  /** Forgets every ended submission that this token may see. */
  clear(options: CallOptions = {}): Promise<void> {
    return this.#ask((transport, signal) => transport.clear(signal), options);
  }

  /** One page of the submissions that this token may see. Pass its `nextCursor` as `cursor` for the next. */
  list(filter: SubmissionFilter = {}, options: CallOptions = {}): Promise<SubmissionPage> {
    return this.#ask((transport, signal) => transport.list(filter, signal), options);
  }

  /** Whether some master takes submissions now. */
  async ready(options: CallOptions = {}): Promise<boolean> {
    try {
      return await this.#ask((transport, signal) => transport.ready(signal), options);
    } catch (error) {
      if (isConnectionFailure(error)) return false;
      throw error;
    }
  }

  /** The final status of the submission, or of the last successor of a supervised one. */
  async wait(submissionId: string, options: CallOptions = {}): Promise<Submission> {
    return (await Array.fromAsync(this.watch(submissionId, options))).at(-1)!;
  }

  /** The status now and after each change of state, through any successors, until it is final. */
  async *watch(submissionId: string, options: CallOptions = {}): AsyncGenerator<Submission, void> {
    const signal = this.#signal(options);
    const pollMs = Math.min(Math.ceil(this.#masters.timeoutMs), 60_000);
    for (let id: string | undefined = submissionId; id !== undefined;) {
      let last: Submission = (await this.#locate(id, signal)).status;
      yield last;
      while (!isFinalState(last.driverState)) {
        const change: Request<Submission> = (transport, limited) =>
          known(last.submissionId, transport.wait(last, pollMs, limited));
        const status = await this.#masters.patiently(() => this.#ask(change, options, pollMs), signal);
        if (status.driverState !== last.driverState) yield status;
        last = status;
      }
      id = last.successorId;
    }
  }

  /** The lines of the driver's standard output and error. */
  async *logs(submissionId: string, options: LogOptions = {}): AsyncGenerator<string, void> {
    const decoder = new TextDecoder();
    let unfinished = '';
    for await (const bytes of this.logBytes(submissionId, options)) {
      const lines = decoder.decode(bytes, { stream: true }).split('\n');
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop()!;
      yield* lines;
    }
    unfinished += decoder.decode();
    if (unfinished !== '') yield unfinished;
  }

  /** The same as bytes. After a lost connection it resumes with no gap and no repeat. */
  async *logBytes(submissionId: string, options: LogOptions = {}): AsyncGenerator<Uint8Array, void> {
    const signal = this.#signal(options);
    let { offset = 0 } = options;
    for (let id: string | undefined = submissionId, reads = 0; id !== undefined; reads++) {
      const { status, transport } = await this.#locate(id, signal);
      // Only a read that starts after the end is sure to be complete: a gateway that stops also ends its streams.
      const follow = Boolean(options.follow) && !isFinalState(status.driverState);
      if (follow && reads > 0) await sleep(LOG_RESUME_PAUSE_MS);
      try {
        for await (const bytes of transport.logs(id, offset, follow, signal)) {
          offset += bytes.length;
          yield bytes;
        }
      } catch (error) {
        if (!options.follow || !isConnectionFailure(error)) throw error;
        await sleep(LOG_RESUME_PAUSE_MS);
        continue;
      }
      if (!follow) [id, offset] = [options.follow ? status.successorId : undefined, 0];
    }
  }

  /** Ends the connections, and with them any call in progress. An idle client keeps no process alive. */
  async close(): Promise<void> {
    this.#closing.abort(new Error('The client was closed'));
    await this.#masters.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #create({ request, bundle }: Application, options: CreateOptions): Promise<Created> {
    const signal = this.#signal(options);
    const { idempotencyKey = randomUUID() } = options;
    if (!/^[!-~]{1,255}$/.test(idempotencyKey)) {
      throw new SubmissionError('invalid', 'An idempotency key is 1 to 255 ASCII characters, without spaces.');
    }
    const { appResource, mainClass = '', appArgs = [], environmentVariables = {}, sparkProperties = {} } = request;
    const complete = { appResource, mainClass, appArgs, environmentVariables, sparkProperties };
    return this.#masters.first(async (endpoint) => {
      if (bundle) await upload(endpoint, bundle, signal);
      return createOnce(endpoint, complete, idempotencyKey, signal);
    });
  }

  #ask<Reply>(request: Request<Reply>, options: CallOptions, extraMs = 0): Promise<Reply> {
    const signal = this.#signal(options);
    return this.#masters.first((endpoint) => callTwice(endpoint, request, signal, extraMs));
  }

  /** Finds the master that knows a submission, waiting for one that is away. */
  #locate(submissionId: string, signal: AbortSignal): Promise<Located> {
    const request: Request<Located> = async (transport, limited) => ({
      transport,
      status: await known(submissionId, transport.status(submissionId, limited)),
    });
    return this.#masters.patiently(() => this.#ask(request, { signal }), signal);
  }

  #signal({ signal }: CallOptions): AbortSignal {
    return signal ? AbortSignal.any([signal, this.#closing.signal]) : this.#closing.signal;
  }
}

/** For a request that does no harm if it arrives twice. A kept connection may have been closed in the meantime. */
function callTwice<Reply>(
  endpoint: Endpoint,
  request: Request<Reply>,
  signal: AbortSignal,
  extraMs = 0,
): Promise<Reply> {
  return endpoint.call(request, signal, extraMs).catch((error: unknown) => {
    if (!hasCode(error, 'disconnected')) throw error;
    return endpoint.call(request, signal, extraMs);
  });
}

async function upload(endpoint: Endpoint, { digest, bytes }: Bundle, signal: AbortSignal): Promise<void> {
  if (await callTwice(endpoint, (transport, limited) => transport.hasUpload(digest, limited), signal)) return;
  const allowanceMs = Math.floor(bytes.length / UPLOAD_BYTES_PER_MS);
  await callTwice(endpoint, (transport, limited) => transport.upload(bytes, limited), signal, allowanceMs);
}

async function known(submissionId: string, lookup: Promise<Submission | undefined>): Promise<Submission> {
  const submission = await lookup;
  if (submission) return submission;
  throw new SubmissionError('not-found', `There is no submission ${submissionId}, or it is another owner's.`);
}
