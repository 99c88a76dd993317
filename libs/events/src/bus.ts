import { Conf } from '@firesteel/config';
import type { EventOf, EventType, ListenerEvent } from './events.ts';
import { ListenerQueue } from './listener-queue.ts';

/**
 * A function that takes every event, or an object with methods for some. Events arrive in order, and the next one
 * waits for a returned promise.
 *
 * @example
 * sc.addListener({ onJobEnd: ({ jobId, failure }) => console.log(jobId, failure?.message ?? 'succeeded') });
 */
export type SparkListener =
  | ((event: ListenerEvent) => unknown)
  | { [Type in EventType as `on${Capitalize<Type>}`]?: (event: EventOf<Type>) => unknown };

const STOP_TIMEOUT_MS = 10_000;

export function warnOnStderr(message: string): void {
  process.stderr.write(`firesteel: ${message}\n`);
}

/** Carries events from the schedulers to the engine's own queues, which miss none, and to users' listeners. */
export class ListenerBus {
  readonly #sinks: { name: string; take: (event: ListenerEvent) => void }[] = [];
  readonly #queues = new Map<SparkListener, ListenerQueue>();
  readonly #capacity: number;
  readonly #warn: (message: string) => void;
  #listenersAdded = 0;

  constructor(conf: Conf = new Conf(), warn: (message: string) => void = warnOnStderr) {
    this.#capacity = conf.get('spark.scheduler.listenerbus.eventqueue.capacity');
    this.#warn = warn;
  }

  /** Adds a queue of the engine, such as `status`. It has taken each event by the time that `post` returns. */
  subscribe(name: string, take: (event: ListenerEvent) => void): void {
    this.#sinks.push({ name, take });
  }

  /** Gives a user's listener a queue of its own, and returns the function that removes it. */
  addListener(listener: SparkListener): () => void {
    if (Object(listener) !== listener) {
      throw new TypeError('A listener is a function, or an object with methods such as onJobEnd');
    }
    this.#queues.getOrInsertComputed(
      listener,
      () => new ListenerQueue(`listener ${++this.#listenersAdded}`, listener, this.#capacity, this.#warn),
    );
    return () => this.removeListener(listener);
  }

  removeListener(listener: SparkListener): void {
    this.#queues.get(listener)?.discard();
    this.#queues.delete(listener);
  }

  /** Never throws, and never runs a user's code. */
  post(event: ListenerEvent): void {
    for (const { name, take } of this.#sinks) {
      try {
        take(event);
      } catch (error) {
        this.#warn(`the ${name} queue failed on ${event.type}: ${(error as Error).stack}`);
      }
    }
    for (const queue of this.#queues.values()) queue.push(event);
  }

  /** Lets listeners take what is queued for them, and gives up on those that need longer than `timeoutMs`. */
  async stop(timeoutMs: number = STOP_TIMEOUT_MS): Promise<void> {
    const queues = [...this.#queues.values()];
    this.#queues.clear();
    await Promise.all(queues.map((queue) => queue.close(timeoutMs)));
  }
}
