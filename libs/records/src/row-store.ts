import { copyWords } from './layout.ts';
import type { Allocation, Page } from './memory.ts';
import type { RowBatch, RowWriter } from './row-writer.ts';

// An address is a page's number above a word's place in that page.
export const PAGE_SHIFT = 16;
export const PLACE_MASK = (1 << PAGE_SHIFT) - 1;
const FIRST_PAGE_WORDS = 1 << 10;

/** Rows in pages that never move, each row found by a 32-bit address. It holds up to 8 GiB. */
export class RowStore {
  readonly wordsByPage: Int32Array[] = [];
  /** Keeps the loads of a prefetch from being optimised away. */
  touched = 0;
  readonly #filled: { page: Page; start: 0; end: number; count: number }[] = [];
  readonly #memory: Allocation;
  #room = 0;

  constructor(memory: Allocation) {
    this.#memory = memory;
  }

  /** Adds a row of `size` words and returns its address. The caller fills in all but its length. */
  add(size: number): number {
    if (size > this.#room) this.#addPage(size);
    const pageNumber = this.#filled.length - 1;
    const last = this.#filled[pageNumber];
    const place = last.end;
    last.page.words[place] = size;
    last.end += size;
    last.count++;
    this.#room -= size;
    return (pageNumber << PAGE_SHIFT) | place;
  }

  /**
   * Adds a row that holds the words from `from` to `to`, for `gather`. A single word, such as a small count, is not
   * stored: its complement stands for the address.
   */
  addCopy(words: Int32Array, from: number, to: number): number {
    if (to - from === 1 && words[from] >= 0) return ~words[from];
    const address = this.add(1 + to - from);
    copyWords(words, from, to - from, this.wordsByPage[address >> PAGE_SHIFT], (address & PLACE_MASK) + 1);
    return address;
  }

  /** All rows, in the order they were added. */
  get batches(): readonly RowBatch[] {
    return this.#filled;
  }

  /**
   * Replaces the rows of `target` with those at `addresses`, from `from` on: at least one, and as many as suit a cache.
   * Returns where it stopped.
   */
  gather(addresses: Int32Array, from: number, to: number, target: RowWriter): number {
    const { wordsByPage } = this;
    let end = from;
    // The first pass only reads the two ends of each row, so that the cache misses overlap.
    let size = 0;
    for (; end < to && size < 8192; end++) {
      const address = addresses[end];
      if (address >= 0) size += wordsByPage[address >> PAGE_SHIFT][address & PLACE_MASK];
      if (end - from === 511) to = end + 1;
    }
    let touched = 0;
    for (let i = size > 8 * (end - from) ? from : end; i < end; i++) {
      if (addresses[i] < 0) continue;
      const words = wordsByPage[addresses[i] >> PAGE_SHIFT];
      const place = addresses[i] & PLACE_MASK;
      touched ^= words[place + words[place] - 1] ^ words[place + (words[place] >> 1)];
    }
    this.touched = touched;
    target.clear();
    target.claim(size + 2 * (end - from));
    const gathered = target.words;
    let at = 0;
    for (let i = from; i < end; i++) {
      const address = addresses[i];
      if (address < 0) {
        gathered[at] = 2;
        gathered[at + 1] = ~address;
      } else {
        const words = wordsByPage[address >> PAGE_SHIFT];
        copyWords(words, address & PLACE_MASK, words[address & PLACE_MASK], gathered, at);
      }
      at += gathered[at];
    }
    target.length = at;
    target.count = end - from;
    return end;
  }

  #addPage(size: number): void {
    // Small inputs get small pages. A row larger than a page gets one to itself.
    const usual = Math.min(FIRST_PAGE_WORDS * 4 ** this.#filled.length, PLACE_MASK + 1);
    this.#room = Math.max(size, usual);
    const page = this.#memory.take(this.#room);
    this.#filled.push({ page, start: 0, end: 0, count: 0 });
    this.wordsByPage.push(page.words);
  }
}
