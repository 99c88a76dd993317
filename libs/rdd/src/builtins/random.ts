import { hashWords } from '@firesteel/records';

/** Uniform in [0, 1). */
export type Random = () => number;

/** A repeatable stream for each seed and stream number: a keyed hash of a counter. */
export function seededRandom(seed: number, stream: number): Random {
  const state = new Int32Array(Float64Array.of(seed, stream, 0).buffer);
  const key = hashWords(state, 0, 4, 1);
  state[3] = hashWords(state, 0, 4, 2);
  return () => {
    state[4]++;
    return (hashWords(state, 3, 5, key) >>> 0) / 2 ** 32;
  };
}

export function poisson(mean: number, random: Random): number {
  let count = 0;
  for (let time = -Math.log(1 - random()); time < mean; time -= Math.log(1 - random())) count++;
  return count;
}

/** Draws exactly `wanted` of `remaining` items that pass by one at a time. */
export class ExactDraw {
  #wanted: number;
  #remaining: number;
  readonly #withReplacement: boolean;

  constructor(wanted: number, remaining: number, withReplacement: boolean) {
    this.#wanted = wanted;
    this.#remaining = remaining;
    this.#withReplacement = withReplacement;
  }

  /** How many times the next item is drawn. */
  next(random: Random): number {
    const remaining = this.#remaining--;
    let copies = 0;
    if (this.#wanted === 0) return 0;
    if (!this.#withReplacement) copies = Number(random() * remaining < this.#wanted);
    else if (remaining <= 1) copies = this.#wanted;
    else {
      // Skips the draws that miss this item.
      const gap = (): number => Math.floor(Math.log(1 - random()) / Math.log1p(-1 / remaining)) + 1;
      for (let draw = gap(); draw <= this.#wanted; draw += gap()) copies++;
    }
    this.#wanted -= copies;
    return copies;
  }

  /** How many draws fall on the next `count` items. */
  among(count: number, random: Random): number {
    let copies = 0;
    for (let i = 0; i < count && this.#wanted > 0; i++) copies += this.next(random);
    return copies;
  }
}
