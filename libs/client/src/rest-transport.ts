import { setTimeout as sleep } from 'node:timers/promises';
import { VERSION } from '@firesteel/config';
import createClient, { type Client } from 'openapi-fetch';
import { fetch, Request, type Dispatcher } from 'undici';
import { SubmissionError, type SubmissionErrorCode } from './errors.ts';
import type { components, paths } from './schema.ts';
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

type Schemas = components['schemas'];
type Exchange<Data> = Promise<{ data?: Data; error?: unknown; response: Response }>;

const SPARK_POLL_MS = 500;
/** How a Spark master says that it stands by, or is recovering. */
const NOT_LEADER = /Current state is not alive.*/;
/** For an answer without a code of its own: Spark's, or a proxy's. */
const CODE_BY_STATUS: Record<number, SubmissionErrorCode> = {
  400: 'invalid',
  401: 'unauthenticated',
  403: 'forbidden',
  413: 'too-large',
  500: 'internal',
  502: 'disconnected',
  503: 'disconnected',
  504: 'disconnected',
};

export class RestTransport implements Transport {
  isFiresteel = false;
  readonly #api: Client<paths>;
  readonly #address: string;

  private constructor(baseUrl: string, token: string | undefined, dispatcher: Dispatcher) {
    this.#address = new URL(baseUrl).host;
    this.#api = createClient<paths>({
      baseUrl,
      headers: token ? { authorization: `Bearer ${token}` } : {},
      redirect: 'manual',
      Request: Request as unknown as typeof globalThis.Request,
      fetch: (request) => fetch(request as unknown as Request, { dispatcher }) as unknown as Promise<Response>,
    });
  }

  /** Asks what is there before anything that has an effect is sent. `wrong-port` means that it does not speak HTTP. */
  static async open(
    baseUrl: string,
    token: string | undefined,
    dispatcher: Dispatcher,
    signal: AbortSignal,
  ): Promise<RestTransport> {
    const transport = new RestTransport(baseUrl, token, dispatcher);
    const { data, error, response } = await transport.#api
      .GET('/v1/submissions/readyz', { parseAs: 'text', signal })
      .catch((cause: Error) => {
        const { code, message } = transport.#failure(cause, signal);
        throw new SubmissionError(code === 'disconnected' ? 'wrong-port' : code, message, { cause });
      });
    transport.isFiresteel = /"serverSparkVersion":\s*"firesteel-/.test(data ?? JSON.stringify(error ?? ''));
    if (!transport.isFiresteel && response.status > 500) throw transport.#refusal(response, error);
    return transport;
  }

  async create(request: Required<CreateRequest>, idempotencyKey: string, signal: AbortSignal): Promise<Created> {
    const body = { action: 'CreateSubmissionRequest', clientSparkVersion: `firesteel-${VERSION}`, ...request } as const;
    const params = { header: { 'Idempotency-Key': idempotencyKey } };
    const reply = await this.#read(this.#api.POST('/v1/submissions/create', { params, body, signal }), signal);
    if (reply.success) return { submissionId: reply.submissionId!, repeated: reply.repeated ?? false };
    throw new SubmissionError('refused', `${this.#address} refused the submission: ${reply.message}`);
  }

  async status(submissionId: string, signal: AbortSignal): Promise<Submission | undefined> {
    const init = { params: { path: { submissionId } }, signal };
    return toSubmission(await this.#read(this.#api.GET('/v1/submissions/status/{submissionId}', init), signal));
  }

  async kill(submissionId: string, signal: AbortSignal): Promise<KillOutcome> {
    const init = { params: { path: { submissionId } }, signal };
    const { success, message } = await this.#read(this.#api.POST('/v1/submissions/kill/{submissionId}', init), signal);
    return { success, message };
  }

  async killAll(signal: AbortSignal): Promise<void> {
    await this.#read(this.#api.POST('/v1/submissions/killall', { signal }), signal);
  }

  async clear(signal: AbortSignal): Promise<void> {
    await this.#read(this.#api.POST('/v1/submissions/clear', { signal }), signal);
  }

  async ready(signal: AbortSignal): Promise<boolean> {
    return (await this.#read(this.#api.GET('/v1/submissions/readyz', { signal }), signal)).success;
  }

  async list(query: SubmissionFilter, signal: AbortSignal): Promise<SubmissionPage> {
    await this.#demandFiresteel('list submissions', signal);
    const page = await this.#read(this.#api.GET('/v1/submissions/list', { params: { query }, signal }), signal);
    return { submissions: page.submissions, ...(page.nextCursor && { nextCursor: page.nextCursor }) };
  }

  async wait(
    { submissionId, driverState }: Submission,
    timeoutMs: number,
    signal: AbortSignal,
  ): Promise<Submission | undefined> {
    if (!this.isFiresteel) {
      await sleep(Math.min(SPARK_POLL_MS, timeoutMs), undefined, { signal });
      return this.status(submissionId, signal);
    }
    const params = { path: { submissionId }, query: { from: driverState as DriverState, timeoutMs } };
    return toSubmission(
      await this.#read(this.#api.GET('/v1/submissions/wait/{submissionId}', { params, signal }), signal),
    );
  }

  async *logs(submissionId: string, offset: number, follow: boolean, signal: AbortSignal): AsyncGenerator<Uint8Array> {
    await this.#demandFiresteel("send a driver's log, which stays on its worker", signal);
    const params = { path: { submissionId }, query: { offset, follow: `${follow}` as const } };
    const exchange = this.#api.GET('/v1/submissions/logs/{submissionId}', { params, parseAs: 'stream', signal });
    const body = await this.#receive(exchange, signal);
    try {
      yield* body ?? [];
    } catch (error) {
      throw this.#failure(error as Error, signal);
    }
  }

  async hasUpload(digest: string, signal: AbortSignal): Promise<boolean> {
    await this.#demandFiresteel(
      'run JavaScript. Submit to a Firesteel gateway, or use --master apache-spark://HOST:7077 in client mode',
      signal,
    );
    const init = { params: { path: { digest } }, signal };
    return (await this.#read(this.#api.GET('/v1/submissions/upload/{digest}', init), signal)).success;
  }

  async upload(bytes: Uint8Array, signal: AbortSignal): Promise<void> {
    const init = { body: '', bodySerializer: () => bytes, headers: { 'content-type': 'application/gzip' }, signal };
    await this.#read(this.#api.POST('/v1/submissions/upload', init), signal);
  }

  /** Its connections belong to the client's dispatcher. */
  close(): void {}

  async #demandFiresteel(ability: string, signal: AbortSignal): Promise<void> {
    if (this.isFiresteel) return;
    // This fails if the address is no master at all, which is the more useful thing to say.
    await this.status('none', signal);
    throw new SubmissionError('unsupported', `${this.#address} is an Apache Spark master, which cannot ${ability}.`);
  }

  async #receive<Data>(exchange: Exchange<Data>, signal: AbortSignal): Promise<Data | undefined> {
    const { data, error, response } = await exchange.catch((cause: Error) => {
      throw cause instanceof SyntaxError ? this.#notAGateway() : this.#failure(cause, signal);
    });
    if (!response.ok) throw this.#refusal(response, error);
    return data;
  }

  async #read<Data extends { action: string; success: boolean; message?: string }>(
    exchange: Exchange<Data>,
    signal: AbortSignal,
  ): Promise<Data> {
    const reply = await this.#receive(exchange, signal);
    if (reply?.action === undefined) throw this.#notAGateway();
    const standby = !reply.success && NOT_LEADER.exec(reply.message ?? '');
    if (standby) throw new SubmissionError('unreachable', `${this.#address}: ${standby[0]}`);
    return reply;
  }

  #refusal({ status }: Response, body: unknown): SubmissionError {
    const {
      action,
      code = CODE_BY_STATUS[status],
      message,
    }: Partial<Omit<Schemas['ErrorResponse'], 'code'>> & { code?: SubmissionErrorCode } = Object(body);
    if (action === 'ErrorResponse') {
      // Spark appends its stack trace.
      return new SubmissionError(code ?? 'unsupported', `${this.#address}: ${message?.split('\n\tat ')[0]}`);
    }
    if (code === undefined) return this.#notAGateway();
    const advice = status === 401 ? " If that is a web UI, use the gateway's REST port, 6066 by default." : '';
    return new SubmissionError(code, `${this.#address} answered with HTTP status ${status}.${advice}`);
  }

  #notAGateway(): SubmissionError {
    return new SubmissionError(
      'wrong-port',
      `${this.#address} is a web server, such as a master's web UI, and takes no submissions. ` +
        'Use the REST port, 6066 by default.',
    );
  }

  #failure(error: Error, signal: AbortSignal): SubmissionError {
    signal.throwIfAborted();
    const cause = (error.cause ?? error) as NodeJS.ErrnoException;
    const { code = '', syscall = '' } = cause;
    const neverSent =
      ['connect', 'getaddrinfo'].includes(syscall) || /REFUSED|CONNECT_TIMEOUT|CERT|SSL|SIGNATURE/.test(code);
    return neverSent
      ? new SubmissionError('unreachable', `Cannot connect to ${this.#address}: ${cause.message || code}`, { cause })
      : new SubmissionError('disconnected', `The connection to ${this.#address} was lost: ${cause.message}`, { cause });
  }
}

function toSubmission(reply: Schemas['SubmissionStatusResponse']): Submission | undefined {
  const { action: _action, serverSparkVersion: _version, success, message, driverState = 'UNKNOWN', ...rest } = reply;
  return success ? { ...(message && { reason: message }), ...rest, driverState } : undefined;
}
