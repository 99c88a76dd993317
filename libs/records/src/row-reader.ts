import { arrayBuilders } from './array-builders.ts';
import { TYPED_ARRAYS, VALUE_TYPES } from './builtin-types.ts';
import {
  ARRAY,
  BIGINT,
  BYTES,
  BytesKind,
  CONSTANT,
  CONSTANTS,
  DamagedFrameError,
  DATE,
  DICTIONARY,
  DOUBLE,
  DOUBLE_ARRAY,
  INT_ARRAY,
  keyPosition,
  LATIN1,
  MAP,
  SET,
  SHAPED_OBJECT,
  SMALL_INT,
  UTF16,
  valuePosition,
  Wrapper,
} from './layout.ts';
import { Page } from './memory.ts';
import type { RowBatch } from './row-writer.ts';
import type { Shapes } from './shapes.ts';

/** Slicing a string is several times cheaper than decoding one, so this many bytes are decoded at once. */
const TEXT_WINDOW_BYTES = 16 * 1024;
/** Deeper than any row is written. Each level may reserve room for the rest of its batch. */
const MAX_NESTING = 128;
const NO_PAGE = new Page(0);
const OF_VALUES = arrayBuilders<RowReader>(() => 'source.read()');
const OF_INTS = arrayBuilders<Int32Array>((index) => `source[at + ${index}]`);
const OF_DOUBLES = arrayBuilders<DataView>((index) => `source.getFloat64(at + ${index * 8}, true)`);

function damaged(): never {
  throw new DamagedFrameError('a row does not match its headers');
}

/** Decodes the rows of a batch, best in order. Every value is a fresh copy. */
export class RowReader {
  words = NO_PAGE.words;
  #page = NO_PAGE;
  #at = 0;
  #end = 0;
  #nesting = 0;
  #text = '';
  #textStart = 0;
  readonly #shapes: Shapes;

  constructor(shapes: Shapes) {
    this.#shapes = shapes;
  }

  open({ page, end }: RowBatch): void {
    this.#page = page;
    this.words = page.words;
    this.#end = end;
    this.#nesting = 0;
    this.#text = '';
  }

  /** The record of a row without a key. */
  record(row: number): unknown {
    this.#at = row + 1;
    return this.read();
  }

  /** Appends every record of a batch, and checks that each fills its row and that the rows fill the batch. */
  readAll(batch: RowBatch, records: unknown[]): void {
    this.open(batch);
    let left = batch.count;
    for (let row = batch.start; row < batch.end; row = this.#at, left--) {
      records.push(this.record(row));
      if (this.#at !== row + this.words[row] || this.#at > batch.end) damaged();
    }
    if (left !== 0) damaged();
  }

  /** Whether a row without a key holds a plain array of two. */
  isPair(row: number): boolean {
    return this.words[row + 1] === ((2 << 4) | ARRAY);
  }

  /** The first item of such a row. The second then lies from `position` to the end of the row. */
  firstOfPair(row: number): unknown {
    this.#at = row + 2;
    return this.read();
  }

  get position(): number {
    return this.#at;
  }

  key(row: number): unknown {
    this.#at = keyPosition(this.words, row);
    return this.read();
  }

  value(row: number): unknown {
    this.#at = valuePosition(this.words, row);
    return this.read();
  }

  /** The next value. Small, so that callers inline the two commonest kinds. */
  read(): unknown {
    const header = this.words[this.#at++];
    const tag = header & 15;
    if (tag === SMALL_INT) return header >> 4;
    if (tag === LATIN1) return this.#latin1(header >>> 4);
    return this.#other(tag, header >>> 4);
  }

  #other(tag: number, payload: number): unknown {
    switch (tag) {
      case DOUBLE:
        return this.#double();
      case ARRAY:
        return payload === 2 ? [this.read(), this.read()] : this.#array(payload);
      case DOUBLE_ARRAY:
        return this.#doubles(payload);
      case INT_ARRAY:
        return this.#ints(payload);
      case SHAPED_OBJECT:
        return this.#shapes.builder(payload, this.words[this.#at++])(this);
      case CONSTANT:
        return payload < CONSTANTS.length ? CONSTANTS[payload] : this.#wrapped(payload);
      case UTF16: {
        const start = this.#skip((payload + 1) >> 1) * 4;
        return this.#page.bytes.toString('utf16le', start, start + payload * 2);
      }
      case DATE:
        return new Date(this.#double());
      case BIGINT:
        return BigInt(`0x${this.read() as string}`) * (payload === 1 ? -1n : 1n);
      case DICTIONARY:
        return Object.fromEntries(this.#entries(payload) as [string, unknown][]);
      case MAP:
        return new Map(this.#entries(payload));
      case SET:
        return new Set(this.#array(payload));
      case BYTES:
        return this.#bytes(payload);
      default:
        return damaged();
    }
  }

  #expect(wordCount: number): void {
    if (wordCount < 0 || this.#at + wordCount > this.#end) damaged();
  }

  #skip(wordCount: number): number {
    this.#expect(wordCount);
    const start = this.#at;
    this.#at += wordCount;
    return start;
  }

  #double(): number {
    return this.#page.view.getFloat64(this.#skip(2) * 4, true);
  }

  #latin1(length: number): string {
    const start = this.#skip((length + 3) >> 2) * 4;
    if (start < this.#textStart || start + length > this.#textStart + this.#text.length) {
      const end = Math.min(this.#end * 4, start + Math.max(length, TEXT_WINDOW_BYTES));
      this.#text = this.#page.bytes.toString('latin1', start, end);
      this.#textStart = start;
    }
    return this.#text.slice(start - this.#textStart, start - this.#textStart + length);
  }

  // Each kind of array has its own allocation site, so that V8 leaves numbers unboxed.
  #array(length: number): unknown[] {
    this.#expect(length);
    if (++this.#nesting > MAX_NESTING) damaged();
    const items = length < OF_VALUES.length ? OF_VALUES[length](this, 0) : this.#longArray(length);
    this.#nesting--;
    return items;
  }

  #longArray(length: number): unknown[] {
    const items = new Array<unknown>(length);
    for (let i = 0; i < length; i++) items[i] = this.read();
    return items;
  }

  #ints(length: number): unknown[] {
    const start = this.#skip(length);
    if (length < OF_INTS.length) return OF_INTS[length](this.words, start);
    const items = new Array<number>(length);
    for (let i = 0; i < length; i++) items[i] = this.words[start + i];
    return items;
  }

  #doubles(length: number): unknown[] {
    const start = this.#skip(length * 2) * 4;
    const { view } = this.#page;
    if (length < OF_DOUBLES.length) return OF_DOUBLES[length](view, start);
    const items = new Array<number>(length);
    for (let i = 0; i < length; i++) items[i] = view.getFloat64(start + i * 8, true);
    return items;
  }

  #wrapped(wrapper: number): unknown {
    // Neither is ever written here, and either could make a few bytes stand for a vast array.
    const tag = this.words[this.#at] & 15;
    const content = tag === BYTES || tag === CONSTANT ? damaged() : this.read();
    if (wrapper === Wrapper.withoutPrototype) return Object.setPrototypeOf(content, null);
    if (wrapper !== Wrapper.regExpMatch)
      return (VALUE_TYPES[wrapper - Wrapper.firstValueType] ?? damaged()).restore(content as never);
    const [index, input, groups, ...captures] = content as unknown[];
    return Object.assign(captures, { index, input, groups });
  }

  #entries(count: number): [unknown, unknown][] {
    this.#expect(count * 2);
    const entries: [unknown, unknown][] = [];
    while (entries.length < count) entries.push([this.read(), this.read()]);
    return entries;
  }

  #bytes(kind: number): unknown {
    const length = this.words[this.#at++];
    if (length < 0) damaged();
    const start = this.#skip(Math.ceil(length / 4)) * 4;
    const bytes = this.#page.bytes.subarray(start, start + length);
    if (kind === BytesKind.buffer) return Buffer.from(bytes);
    if (kind >= BytesKind.firstTypedArray) {
      const TypedArray = TYPED_ARRAYS[kind - BytesKind.firstTypedArray] ?? damaged();
      return new TypedArray((bytes.buffer as ArrayBuffer).slice(start, start + length));
    }
    const copy = new Uint8Array(bytes);
    return kind === BytesKind.serialized ? this.#shapes.codec.deserialize(copy) : copy;
  }
}
