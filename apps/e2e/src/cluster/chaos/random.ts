import { hash } from 'node:crypto';

/** Choices that depend only on a seed. */
export class Dice {
  readonly #seed: string;
  #throws = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  /** A whole number from `least` to `most`. */
  between(least: number, most: number): number {
    return least + (hash('sha256', `${this.#seed}:${this.#throws++}`, 'buffer').readUInt32LE() % (most - least + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)];
  }
}
