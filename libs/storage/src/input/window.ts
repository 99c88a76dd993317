import type { ByteStream } from '../file-systems/file-system.ts';
import { wait, type Steps } from '../steps.ts';

const NO_BYTES: Buffer = Buffer.alloc(0);

/** The bytes of a stream that have been read and not yet consumed. */
export class Window {
  /** Valid until the next `fill`. */
  bytes = NO_BYTES;
  /** Where `bytes` starts in the stream's file. */
  offset: number;
  isAtEnd = false;
  readonly #stream: ByteStream;
  #store = NO_BYTES;

  constructor(stream: ByteStream, offset: number) {
    this.#stream = stream;
    this.offset = offset;
  }

  /** Reads until the window holds `length` bytes or the stream ends. */
  *fill(length: number): Steps {
    while (this.bytes.length < length && !this.isAtEnd) {
      const chunk = yield* wait(this.#stream.next());
      if (chunk === undefined) this.isAtEnd = true;
      else this.#append(chunk);
    }
  }

  /** Reads on. Doubling keeps it linear to search the whole window again after each call. */
  grow(): Steps {
    return this.fill(2 * this.bytes.length + 1);
  }

  /** The next `length` bytes, or all that remain, in memory of their own. */
  *take(length: number): Steps<Buffer<ArrayBuffer>> {
    const taken = Buffer.allocUnsafeSlow(length);
    let filled = 0;
    while (filled < length) {
      yield* this.fill(1);
      if (this.bytes.length === 0) break;
      filled += this.consume(length - filled).copy(taken, filled);
    }
    return taken.subarray(0, filled);
  }

  consume(length: number): Buffer {
    const consumed = this.bytes.subarray(0, length);
    this.bytes = this.bytes.subarray(length);
    this.offset += consumed.length;
    return consumed;
  }

  close(): void {
    this.#stream.close();
  }

  #append(chunk: Buffer): void {
    const kept = this.bytes;
    const length = kept.length + chunk.length;
    if (length > this.#store.length) this.#store = Buffer.allocUnsafe(2 * kept.length + chunk.length);
    if (kept.buffer !== this.#store.buffer || kept.byteOffset !== this.#store.byteOffset) this.#store.set(kept);
    this.#store.set(chunk, kept.length);
    this.bytes = this.#store.subarray(0, length);
  }
}
