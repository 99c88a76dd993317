import { seededRandom } from '@firesteel/task-scheduler';

interface Timer {
  readonly time: number;
  readonly order: number;
  readonly action: () => void;
}

const isBefore = (a: Timer, b: Timer): boolean => (a.time - b.time || a.order - b.order) < 0;

/** A virtual clock and all the chance in a run. The same seed gives the same run. */
export class World {
  now = 0;
  readonly random: () => number;
  /** A binary heap. */
  readonly #timers: Timer[] = [];
  #nextOrder = 0;

  constructor(seed: number) {
    this.random = seededRandom(seed);
  }

  chance(probability: number): boolean {
    return this.random() < probability;
  }

  /** Both ends included. */
  between(low: number, high: number): number {
    return low + Math.floor(this.random() * (high - low + 1));
  }

  pick<T>(items: Iterable<T>): T | undefined {
    const all = [...items];
    return all[this.between(0, all.length - 1)];
  }

  after(ms: number, action: () => void): void {
    const timers = this.#timers;
    const timer = { time: this.now + Math.max(ms, 0), order: this.#nextOrder++, action };
    let index = timers.length;
    for (; index > 0 && isBefore(timer, timers[(index - 1) >> 1]); index = (index - 1) >> 1) {
      timers[index] = timers[(index - 1) >> 1];
    }
    timers[index] = timer;
  }

  every(ms: number, action: () => void): void {
    this.after(ms, () => {
      action();
      this.every(ms, action);
    });
  }

  /** A link that delays what is sent through it and keeps its order. */
  connection(): (deliver: () => void) => void {
    let lastArrival = 0;
    return (deliver) => {
      lastArrival = Math.max(lastArrival, this.now + this.between(1, 20));
      this.after(lastArrival - this.now, deliver);
    };
  }

  /** Returns false if the deadline came first. */
  runUntil(isDone: () => boolean, deadline = Infinity): boolean {
    while (!isDone()) {
      if (this.#timers.length === 0 || this.#timers[0].time > deadline) return false;
      const { time, action } = this.#takeFirst();
      this.now = time;
      action();
    }
    return true;
  }

  #takeFirst(): Timer {
    const timers = this.#timers;
    const [first] = timers;
    const last = timers.pop()!;
    let index = 0;
    for (let child = 1; child < timers.length; index = child, child = 2 * index + 1) {
      if (child + 1 < timers.length && isBefore(timers[child + 1], timers[child])) child++;
      if (isBefore(last, timers[child])) break;
      timers[index] = timers[child];
    }
    if (timers.length > 0) timers[index] = last;
    return first;
  }
}
