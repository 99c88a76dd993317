/** How far a stream's sender may run ahead of its reader. */
export const WINDOW_BYTES: number = 4 * 1024 * 1024;
/** What an item costs beside its bytes, so that a window holds a bounded number of tiny ones. */
const ITEM_OVERHEAD_BYTES = 1024;

/** The sending end of a stream. */
export class Outflow {
  #creditBytes = WINDOW_BYTES;
  #wake: (() => void) | undefined;

  credit(bytes: number): void {
    this.#creditBytes += bytes;
    if (this.#creditBytes > 0) this.#wake?.();
  }

  /** Accounts for an item that was sent, and resolves when the next may follow. */
  async spend(bytes: number): Promise<void> {
    this.#creditBytes -= bytes + ITEM_OVERHEAD_BYTES;
    if (this.#creditBytes <= 0) await new Promise<void>((resolve) => (this.#wake = resolve));
  }
}

/** The receiving end of a stream. It returns credit as its items are read. */
export class Inflow {
  readonly #returnCredit: (bytes: number) => void;
  #items: { value: unknown; bytes: number }[] = [];
  #outstandingBytes = 0;
  #ending: { error?: Error } | undefined;
  #wake: (() => void) | undefined;

  constructor(returnCredit: (bytes: number) => void) {
    this.#returnCredit = returnCredit;
  }

  push(value: unknown, payloadBytes: number): void {
    if (this.#outstandingBytes >= WINDOW_BYTES) throw new Error('a stream was sent faster than it was read');
    const bytes = payloadBytes + ITEM_OVERHEAD_BYTES;
    this.#outstandingBytes += bytes;
    this.#items.push({ value, bytes });
    this.#wake?.();
  }

  /** The items that have arrived are still read before the end, or the error. */
  end(error?: Error): void {
    this.#ending ??= { error };
    this.#wake?.();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<unknown> {
    for (let readBytes = 0; this.#items.length > 0 || !this.#ending;) {
      if (this.#items.length === 0) await new Promise<void>((resolve) => (this.#wake = resolve));
      for (const { value, bytes } of this.#items.splice(0)) {
        yield value;
        readBytes += bytes;
        if (readBytes < WINDOW_BYTES / 4) continue;
        this.#outstandingBytes -= readBytes;
        this.#returnCredit(readBytes);
        readBytes = 0;
      }
    }
    if (this.#ending.error) throw this.#ending.error;
  }
}
