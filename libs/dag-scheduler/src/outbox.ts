import type { ListenerEvent } from '@firesteel/events';
import type { SchedulerEffect } from './protocol.ts';

/** The time of the current step, and its effects so far. */
export class Outbox {
  now = 0;
  #effects: SchedulerEffect[] = [];

  emit(effect: SchedulerEffect): void {
    this.#effects.push(effect);
  }

  post(event: ListenerEvent): void {
    this.#effects.push({ type: 'listenerEvent', event });
  }

  take(): SchedulerEffect[] {
    const effects = this.#effects;
    this.#effects = [];
    return effects;
  }
}
