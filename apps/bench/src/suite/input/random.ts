/** The sfc32 generator, with a stream for each seed and name. Its arithmetic is exact, so every platform draws alike. */
export class Random {
  readonly #state: Int32Array;

  constructor(seed: number, name: string) {
    const nameHash = Buffer.from(name).reduce((hash, byte) => (hash * 31 + byte) | 0, 0);
    this.#state = Int32Array.of(0x9e3779b9, seed, nameHash, 1);
    for (let i = 0; i < 20; i++) this.float();
  }

  float(): number {
    const s = this.#state;
    const result = (s[0] + s[1] + s[3]++) | 0;
    s[0] = s[1] ^ (s[1] >>> 9);
    s[1] = s[2] + (s[2] << 3);
    s[2] = ((s[2] << 21) | (s[2] >>> 11)) + result;
    return (result >>> 0) / 2 ** 32;
  }

  int(bound: number): number {
    return Math.floor(this.float() * bound);
  }

  pick<T>(items: ArrayLike<T>): T {
    return items[this.int(items.length)];
  }

  text(alphabet: string, length: number): string {
    let text = '';
    while (text.length < length) text += this.pick(alphabet);
    return text;
  }

  /** Draws from 0 to `size - 1`, where n has the weight 1 / (n + 1). */
  zipf(size: number): () => number {
    let total = 0;
    const cumulative = Float64Array.from({ length: size }, (_, n) => (total += 1 / (n + 1)));
    const firstReaching = (from: number, share: number): number => {
      let n = from;
      while (cumulative[n] < share * total) n++;
      return n;
    };
    // Where to start looking makes each draw a short scan.
    const starts = new Int32Array(size);
    for (let slot = 1; slot < size; slot++) starts[slot] = firstReaching(starts[slot - 1], slot / size);
    return () => {
      const share = this.float();
      return firstReaching(starts[Math.floor(share * size)], share);
    };
  }
}
