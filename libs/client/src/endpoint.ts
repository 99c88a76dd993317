import type { HostPort } from '@firesteel/config';
import { clientToken } from '@firesteel/rpc';
import type { Dispatcher } from 'undici';
import { hasCode, isConnectionFailure, SubmissionError } from './errors.ts';
import { LegacyTransport } from './legacy-transport.ts';
import { RestTransport } from './rest-transport.ts';
import type { Transport } from './transport.ts';
import type { ClientOptions } from './types.ts';

export interface EndpointOptions extends Pick<ClientOptions, 'token' | 'ca'> {
  tls: boolean;
  rest: boolean;
  /** Whether to try the legacy gateway where there is no REST server. */
  legacy: boolean;
  timeoutMs: number;
  dispatcher: Dispatcher;
  onFallback(address: string): void;
}

/** One master's address, and the way to talk to it that was last found to work. */
export class Endpoint {
  readonly address: string;
  readonly #hostPort: HostPort;
  readonly #options: EndpointOptions;
  #transport: Transport | undefined;

  constructor(hostPort: HostPort, options: EndpointOptions) {
    this.address = `${hostPort.host}:${hostPort.port}`;
    this.#hostPort = hostPort;
    this.#options = options;
  }

  async transport(signal: AbortSignal): Promise<Transport> {
    if (this.#transport) return this.#transport;
    const opened = await this.#timed(signal, 0, (limited) => this.#open(limited));
    if (this.#transport) (opened as Transport).close();
    return (this.#transport ??= opened);
  }

  /** Runs one request within the timeout plus `extraMs`. */
  async call<Reply>(
    request: (transport: Transport, signal: AbortSignal) => Promise<Reply>,
    signal: AbortSignal,
    extraMs = 0,
  ): Promise<Reply> {
    const transport = await this.transport(signal);
    return this.#timed(signal, extraMs, (limited) => request(transport, limited)).catch((error: unknown) => {
      // Whatever answers next may be another kind of server.
      if (isConnectionFailure(error) && this.#transport === transport) this.close();
      throw error;
    });
  }

  close(): void {
    this.#transport?.close();
    this.#transport = undefined;
  }

  async #timed<Reply>(
    signal: AbortSignal,
    extraMs: number,
    run: (signal: AbortSignal) => Promise<Reply>,
  ): Promise<Reply> {
    const limitMs = this.#options.timeoutMs + extraMs;
    const timeout = new AbortController();
    using _timer = limitMs === Infinity ? undefined : setTimeout(() => timeout.abort(), limitMs);
    try {
      return await run(AbortSignal.any([signal, timeout.signal]));
    } catch (error) {
      signal.throwIfAborted();
      if (!timeout.signal.aborted) throw error;
      throw new SubmissionError('timeout', `${this.address} did not answer within ${limitMs / 1000} s`);
    }
  }

  async #open(signal: AbortSignal): Promise<Transport> {
    const { tls, ca, rest, legacy, dispatcher } = this.#options;
    const token = (this.#options.token ?? clientToken(this.#hostPort.host)) || undefined;
    if (rest) {
      try {
        return await RestTransport.open(`${tls ? 'https' : 'http'}://${this.address}`, token, dispatcher, signal);
      } catch (error) {
        if (!legacy || !hasCode(error, 'wrong-port')) throw error;
      }
    }
    const transport = await LegacyTransport.open({
      ...this.#hostPort,
      token,
      tls: tls ? { ca } : undefined,
      signal,
    }).catch((error: unknown) => {
      throw hasCode(error, 'wrong-port') ? this.#wrongPort(error) : error;
    });
    if (rest) this.#options.onFallback(this.address);
    return transport;
  }

  #wrongPort(cause: Error): SubmissionError {
    const advice = this.#options.rest
      ? "speaks neither REST nor Firesteel's RPC. If it is Apache Spark's RPC port, use that master's REST port, 6066 " +
        'by default. If it is a gateway with TLS, use sparks://.'
      : "is not a Firesteel master's RPC port, which spark.master.rest.enabled=false needs. That port is 7077 by " +
        'default. Apache Spark is reached only on its REST port, 6066 by default, without that setting.';
    return new SubmissionError('wrong-port', `${this.address} ${advice}`, { cause });
  }
}
