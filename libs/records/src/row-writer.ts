import { isStringOneByteRepresentation } from 'node:v8';
import {
  BYTES,
  copyWords,
  LATIN1,
  MAX_PAYLOAD,
  MAX_RECORD_BYTES,
  RecordError,
  UTF16,
  valuePosition,
} from './layout.ts';
import type { Allocation, Page } from './memory.ts';
import type { Shapes } from './shapes.ts';

/** Whole rows, side by side in `page.words` from `start` to `end`. */
export interface RowBatch {
  readonly page: Page;
  readonly start: number;
  readonly end: number;
  readonly count: number;
}

const WIDE_CHARACTER = /[\u0100-\uffff]/;
/** Up to this length a loop over the characters beats a call into Node. */
const SHORT_STRING = 20;

/** A growing buffer of rows, with the smallest steps of writing one. */
export class RowWriter {
  page: Page;
  words: Int32Array;
  /** Words written. */
  length = 0;
  /** Rows ended. */
  count = 0;
  readonly shapes: Shapes;
  readonly #memory: Allocation;
  #rowStart = 0;

  constructor(memory: Allocation, shapes: Shapes) {
    this.#memory = memory;
    this.shapes = shapes;
    this.page = memory.take(0);
    this.words = this.page.words;
  }

  /** The rows so far. They stay valid until the next write. */
  batch(): RowBatch {
    return { page: this.page, start: 0, end: this.length, count: this.count };
  }

  clear(): void {
    this.length = this.count = this.#rowStart = 0;
  }

  /** Claims words and returns where they start. It may replace `page` and `words`. */
  claim(wordCount: number): number {
    const at = this.length;
    if (at + wordCount > this.words.length) this.#grow(at + wordCount);
    this.length = at + wordCount;
    return at;
  }

  beginRow(headerWords: number): number {
    return (this.#rowStart = this.claim(headerWords));
  }

  endRow(): void {
    this.words[this.#rowStart] = this.length - this.#rowStart;
    this.count++;
  }

  /** Begins a keyed row with the key of another. */
  beginWithKeyOf(words: Int32Array, row: number): void {
    const size = valuePosition(words, row) - row;
    const at = this.beginRow(size);
    copyWords(words, row, size, this.words, at);
  }

  copyRow(words: Int32Array, row: number): void {
    const size = words[row];
    const at = this.beginRow(size);
    copyWords(words, row, size, this.words, at);
    this.count++;
  }

  copy(words: Int32Array, from: number, count: number): void {
    const at = this.claim(count);
    copyWords(words, from, count, this.words, at);
  }

  word(value: number): void {
    const at = this.claim(1);
    this.words[at] = value;
  }

  header(tag: number, payload: number): void {
    if (payload > MAX_PAYLOAD) throw new RecordError(`A record holds ${payload} items; the limit is ${MAX_PAYLOAD}`);
    this.word((payload << 4) | tag);
  }

  double(tag: number, value: number): void {
    const at = this.claim(3);
    this.words[at] = tag;
    this.page.view.setFloat64(at * 4 + 4, value, true);
  }

  string(value: string): void {
    const { length } = value;
    if (length > SHORT_STRING) {
      return this.#longString(value, !isStringOneByteRepresentation(value) && WIDE_CHARACTER.test(value));
    }
    const start = this.claim(1 + ((length + 3) >> 2));
    const { words } = this;
    words[start] = (length << 4) | LATIN1;
    let seen = 0;
    let packed = 0;
    for (let i = 0; i < length; i++) {
      const code = value.charCodeAt(i);
      seen |= code;
      packed = (i & 3) === 0 ? code : packed | (code << (i << 3));
      words[start + 1 + (i >> 2)] = packed;
    }
    if (seen <= 0xff) return;
    this.length = start;
    this.#longString(value, true);
  }

  bytes(kind: number, value: Uint8Array): void {
    this.word((kind << 4) | BYTES);
    this.word(value.length);
    const at = this.#claimBytes(value.length);
    this.page.bytes.set(value, at);
  }

  #longString(value: string, wide: boolean): void {
    this.header(wide ? UTF16 : LATIN1, value.length);
    const size = wide ? value.length * 2 : value.length;
    const at = this.#claimBytes(size);
    this.page.bytes.write(value, at, size, wide ? 'utf16le' : 'latin1');
  }

  /** The padding is zero, so that equal values have equal words. */
  #claimBytes(size: number): number {
    const at = this.claim(Math.ceil(size / 4));
    if (size > 0) this.words[this.length - 1] = 0;
    return at * 4;
  }

  #grow(wordCount: number): void {
    if ((wordCount - this.#rowStart) * 4 > MAX_RECORD_BYTES) {
      throw new RecordError('A record is larger than the limit of 1 GiB; split it into several');
    }
    this.page = this.#memory.grow(this.page, this.length, wordCount);
    this.words = this.page.words;
  }
}
