// So many bits keep a word a small integer, which V8 stores without an allocation.
const BITS_PER_WORD = 30;

/** A set of task indices that takes about a byte for each, and no room for gaps. */
export class IndexSet {
  readonly #words = new Map<number, number>();
  size = 0;

  add(index: number): void {
    const position = Math.floor(index / BITS_PER_WORD);
    const bit = 1 << (index - position * BITS_PER_WORD);
    const word = this.#words.get(position) ?? 0;
    if (word & bit) return;
    this.#words.set(position, word | bit);
    this.size++;
  }
}
