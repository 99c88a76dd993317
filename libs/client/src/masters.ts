import { setTimeout as sleep } from 'node:timers/promises';
import { parseMaster, redactUrls } from '@firesteel/config';
import { Agent } from 'undici';
import { Endpoint } from './endpoint.ts';
import { hasCode, isConnectionFailure, SubmissionError } from './errors.ts';
import type { ClientOptions } from './types.ts';

const RECONNECT_PAUSE_MS = 500;

/** The masters of one URL, and the rules for moving on to the next and for trying again. */
export class Masters {
  readonly timeoutMs: number;
  readonly #reconnectMs: number;
  readonly #dispatcher: Agent;
  readonly #endpoints: Endpoint[];
  #lastToAnswer: Endpoint | undefined;

  constructor(url: string, options: ClientOptions) {
    const { token, ca, rest = true, timeoutMs = 30_000, reconnectMs = 60_000, onWarning = console.warn } = options;
    const master = /^(sparks?|mesos):/.test(url) ? parseMaster(url) : undefined;
    if (master?.kind !== 'standalone' && master?.kind !== 'mesos') {
      const advice = "A gateway's URL is spark://HOST:6066, or sparks://HOST:6066 with TLS.";
      throw new SubmissionError('invalid', `${redactUrls(url)} takes no submissions. ${advice}`);
    }
    this.timeoutMs = timeoutMs;
    this.#reconnectMs = reconnectMs;
    // A followed log may be silent for hours, so the timeouts are the client's own.
    this.#dispatcher = new Agent({ connect: { ca }, headersTimeout: 0, bodyTimeout: 0 });
    let hasWarned = false;
    const onFallback = (address: string): void => {
      if (!hasWarned)
        onWarning(
          `Master endpoint ${address} was not a REST server. Falling back to legacy submission gateway instead.`,
        );
      hasWarned = true;
    };
    const legacy = master.kind === 'standalone';
    const shared = { token, ca, timeoutMs, legacy, rest: rest || !legacy, tls: legacy && master.tls, onFallback };
    this.#endpoints = master.endpoints.map(
      (address) => new Endpoint(address, { ...shared, dispatcher: this.#dispatcher }),
    );
  }

  /** Tries the master that answered last, then the others in order, until one takes the request. */
  async first<Reply>(attempt: (endpoint: Endpoint) => Promise<Reply>): Promise<Reply> {
    const failures: SubmissionError[] = [];
    for (const endpoint of new Set([this.#lastToAnswer ?? this.#endpoints[0], ...this.#endpoints])) {
      try {
        const reply = await attempt(endpoint);
        this.#lastToAnswer = endpoint;
        return reply;
      } catch (error) {
        if (!isConnectionFailure(error) && !hasCode(error, 'not-found', 'refused')) throw error;
        failures.push(error);
      }
    }
    if (failures.length === 1) throw failures[0];
    const { code } = failures.find(isConnectionFailure) ?? failures[0];
    throw new SubmissionError(code, failures.map(({ message }) => message).join('\n'), {
      cause: new AggregateError(failures),
    });
  }

  /** Repeats an operation while the masters are away. One that has never answered is not waited for. */
  async patiently<Reply>(operation: () => Promise<Reply>, signal: AbortSignal): Promise<Reply> {
    for (let giveUpAt; ; await sleep(RECONNECT_PAUSE_MS, undefined, { signal }).catch(() => signal.throwIfAborted())) {
      try {
        return await operation();
      } catch (error) {
        giveUpAt ??= Date.now() + this.#reconnectMs;
        if (!isConnectionFailure(error) || !this.#lastToAnswer || Date.now() >= giveUpAt) throw error;
      }
    }
  }

  async close(): Promise<void> {
    for (const endpoint of this.#endpoints) endpoint.close();
    await this.#dispatcher.destroy();
  }
}
