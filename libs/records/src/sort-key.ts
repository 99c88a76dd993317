import { appendOriginalKey, MAX_KEY_DEPTH } from './equality-key.ts';
import { ROW_HASH, ROW_KEY, ROW_KEY_SIZE } from './layout.ts';
import { orderKind, refuseOrder, temporalRank } from './order.ts';
import type { RowWriter } from './row-writer.ts';

// A key becomes bytes that order as `compareValues` does. No key's bytes start with those of another, so inverting
// them reverses the order. Each value opens with a byte for its kind, and 0 ends a string or an array.
const END = 0;
const Kind = { boolean: 1, number: 2, string: 3, bytes: 4, date: 5, temporal: 6, array: 7 } as const;
const EXACT = 0x80;

const float = new DataView(new ArrayBuffer(8));

/** Packs bytes into words, the first byte highest. */
class BytePacker {
  #writer!: RowWriter;
  #packed = 0;
  #count = 0;

  begin(writer: RowWriter): void {
    this.#writer = writer;
    this.#count = 0;
  }

  byte(value: number): void {
    this.#packed = (this.#packed << 8) | value;
    if ((++this.#count & 3) === 0) this.#writer.word(this.#packed);
  }

  /** One byte for ASCII and three for the rest, none of them starting with `END`. */
  codeUnit(code: number): void {
    if (code < 0xfe) return this.byte(code + 1);
    this.byte(0xff);
    this.byte(code >> 8);
    this.byte(code & 0xff);
  }

  double(value: number): void {
    float.setFloat64(0, value + 0);
    const flip = value < 0 ? 0xff : 0;
    this.byte(float.getUint8(0) ^ (flip | 0x80));
    for (let i = 1; i < 8; i++) this.byte(float.getUint8(i) ^ flip);
  }

  /** The nearest double, so that bigints and numbers mix, and then what that left out. */
  bigint(value: bigint): void {
    const nearest = Math.max(-Number.MAX_VALUE, Math.min(Number(value), Number.MAX_VALUE));
    const rest = value - BigInt(nearest);
    this.double(nearest);
    this.byte(EXACT + Math.sign(Number(rest)));
    if (rest === 0n) return;
    const digits = (rest < 0n ? -rest : rest).toString(16);
    const flip = rest < 0n ? 0xff : 0;
    this.double(rest < 0n ? -digits.length : digits.length);
    for (let i = 0; i < digits.length; i++) this.byte(digits.charCodeAt(i) ^ flip);
  }

  finish(): void {
    while ((this.#count & 3) !== 0) this.byte(END);
  }
}

const packer = new BytePacker();

function pack(key: unknown, depth: number): void {
  if (typeof key === 'string') {
    packer.byte(Kind.string);
    for (let i = 0; i < key.length; i++) packer.codeUnit(key.charCodeAt(i));
    packer.byte(END);
  } else if (typeof key === 'number' && !Number.isNaN(key)) {
    packer.byte(Kind.number);
    packer.double(key);
    packer.byte(EXACT);
  } else if (Array.isArray(key)) {
    if (depth >= MAX_KEY_DEPTH) refuseOrder(`A key is cyclic or nested more than ${MAX_KEY_DEPTH} deep`);
    packer.byte(Kind.array);
    for (let i = 0; i < key.length; i++) pack(key.at(i), depth + 1);
    packer.byte(END);
  } else packRare(key, orderKind(key));
}

function packRare(key: unknown, kind: string): void {
  if (kind === 'number') {
    packer.byte(Kind.number);
    packer.bigint(key as bigint);
  } else if (kind === 'boolean') {
    packer.byte(Kind.boolean);
    packer.byte(Number(key));
  } else if (kind === 'Date') {
    packer.byte(Kind.date);
    packer.double((key as Date).getTime());
  } else if (kind === 'bytes') {
    packer.byte(Kind.bytes);
    for (const byte of key as Uint8Array) packer.codeUnit(byte);
    packer.byte(END);
  } else {
    packer.byte(Kind.temporal);
    packer.bigint(temporalRank(key as object)!);
  }
}

/** Begins a keyed row whose comparable words, read as unsigned numbers, are in the default order or its reverse. */
export function beginSortKey(writer: RowWriter, key: unknown, ascending: boolean): void {
  const row = writer.beginRow(ROW_KEY);
  packer.begin(writer);
  pack(key, 0);
  packer.finish();
  const { words, length } = writer;
  if (!ascending) for (let at = row + ROW_KEY; at < length; at++) words[at] = ~words[at];
  words[row + ROW_HASH] = 0;
  words[row + ROW_KEY_SIZE] = (length - row - ROW_KEY) << 1;
  appendOriginalKey(writer, row, key);
}

/** Compares two rows that `beginSortKey` began. */
export function compareSortKeys(a: Int32Array, rowA: number, b: Int32Array, rowB: number): number {
  const end = ROW_KEY + (Math.min(a[rowA + ROW_KEY_SIZE], b[rowB + ROW_KEY_SIZE]) >> 1);
  for (let i = ROW_KEY; i < end; i++) {
    if (a[rowA + i] !== b[rowB + i]) return a[rowA + i] >>> 0 < b[rowB + i] >>> 0 ? -1 : 1;
  }
  return 0;
}
