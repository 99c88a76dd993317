/** One buffer under the three views that rows are read and written through. */
export class Page {
  readonly words: Int32Array;
  readonly bytes: Buffer;
  readonly view: DataView;

  constructor(wordCount: number) {
    const buffer = new ArrayBuffer(wordCount * 4);
    this.words = new Int32Array(buffer);
    this.bytes = Buffer.from(buffer);
    this.view = new DataView(buffer);
  }
}

const SMALLEST_PAGE_POWER = 10;

/** Keeps pages for the next task: fresh memory costs a page fault for every 4 KiB, and is freed late. */
class PagePool {
  /** Pages in use and idle together stay under this, as far as dropping idle ones can see to it. */
  limitBytes = 4 << 20;
  /** Runs after idle pages were dropped to make room, so that the owner of the process can collect them. */
  onDropped: (bytes: number) => void = () => {};
  #usedBytes = 0;
  #idleBytes = 0;
  readonly #idleByPower: Page[][] = Array.from({ length: 32 }, () => []);

  take(wordCount: number): Page {
    const power = Math.max(SMALLEST_PAGE_POWER, 32 - Math.clz32(Math.max(wordCount, 1) - 1));
    const bytes = 4 * 2 ** power;
    const idle = this.#idleByPower[power].pop();
    this.#usedBytes += bytes;
    if (idle) this.#idleBytes -= bytes;
    else this.#trim();
    return idle ?? new Page(2 ** power);
  }

  give(page: Page): void {
    const bytes = page.bytes.length;
    this.#usedBytes -= bytes;
    if (this.#usedBytes + this.#idleBytes + bytes > this.limitBytes) return this.onDropped(bytes);
    this.#idleBytes += bytes;
    this.#idleByPower[31 - Math.clz32(page.words.length)].push(page);
  }

  #trim(): void {
    const before = this.#idleBytes;
    for (const idle of this.#idleByPower.toReversed()) {
      while (idle.length > 0 && this.#usedBytes + this.#idleBytes > this.limitBytes) {
        this.#idleBytes -= idle.pop()!.bytes.length;
      }
    }
    if (this.#idleBytes < before) this.onDropped(before - this.#idleBytes);
  }
}

export const pagePool = new PagePool();

/** The pages of one operator: an exact count of its memory, and one place to give it all back. */
export class Allocation implements Disposable {
  bytes = 0;
  readonly #pages = new Set<Page>();

  /** A page of at least this many words, with whatever its last user left in it. */
  take(wordCount: number): Page {
    const page = pagePool.take(wordCount);
    this.#pages.add(page);
    this.bytes += page.bytes.length;
    return page;
  }

  give(page: Page): void {
    this.#pages.delete(page);
    this.bytes -= page.bytes.length;
    pagePool.give(page);
  }

  /** Swaps a page for a larger one that starts with the same `keptWords`. */
  grow(page: Page, keptWords: number, wordCount: number): Page {
    const larger = this.take(wordCount);
    larger.words.set(page.words.subarray(0, keptWords));
    this.give(page);
    return larger;
  }

  zeros(count: number): Int32Array {
    return this.take(count).words.fill(0, 0, count);
  }

  [Symbol.dispose](): void {
    for (const page of this.#pages) this.give(page);
  }
}

/** A list of 32-bit integers outside the JavaScript heap. */
export class IntList {
  items: Int32Array;
  length = 0;
  #page: Page;
  readonly #memory: Allocation;

  constructor(memory: Allocation) {
    this.#memory = memory;
    this.#page = memory.take(0);
    this.items = this.#page.words;
  }

  push(value: number): void {
    if (this.length === this.items.length) this.#grow();
    this.items[this.length++] = value;
  }

  #grow(): void {
    this.#page = this.#memory.grow(this.#page, this.length, this.length * 2);
    this.items = this.#page.words;
  }
}
