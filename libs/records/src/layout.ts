/**
 * How records lie in memory and in files: as rows of 32-bit words.
 *
 *     row        length, value
 *     keyed row  length, hash, key size, comparable key, [size, original key], value
 *     value      header (a 4-bit tag under a 28-bit payload), then what the tag calls for
 *
 * Equal keys have the same comparable words, or, in a sort, words that order as the keys do. The original key follows
 * only where those words cannot give it back. A row is complete in itself, so shuffles, groups, sorts and spills move
 * rows without decoding them.
 */

/** The payload is the number. */
export const SMALL_INT = 0;
export const DOUBLE = 1;
/** The payload counts code units, which follow, padded with zeros. UTF-8 would lose lone surrogates. */
export const LATIN1 = 2;
export const UTF16 = 3;
/** The payload is an index into `CONSTANTS`, or else a `Wrapper`. */
export const CONSTANT = 4;
export const ARRAY = 5;
export const INT_ARRAY = 6;
export const DOUBLE_ARRAY = 7;
/** The payload and the next word name a shape, whose fields follow. */
export const SHAPED_OBJECT = 8;
/** The payload counts pairs of a name and a value. */
export const DICTIONARY = 9;
export const DATE = 10;
/** Its hexadecimal digits follow as a string, and the payload is 1 if it is negative. */
export const BIGINT = 11;
export const MAP = 12;
export const SET = 13;
/** The payload is a `BytesKind`; a byte count and the bytes follow. */
export const BYTES = 14;
/** Only in comparable keys: the name of a class follows, then a value that stands for the instance. */
export const INSTANCE_KEY = 15;

export const CONSTANTS = [undefined, null, false, true] as const;
/** What the values that follow are made into. From `firstValueType` on, it is one of `VALUE_TYPES`. */
export const Wrapper = { withoutPrototype: 4, regExpMatch: 5, firstValueType: 16 } as const;
/** From `firstTypedArray` on, it is one of `TYPED_ARRAYS`. */
export const BytesKind = { uint8Array: 0, buffer: 1, serialized: 2, firstTypedArray: 3 } as const;

export const MAX_PAYLOAD = 2 ** 28 - 1;
export const MAX_RECORD_BYTES = 2 ** 30;

export const ROW_HASH = 1;
/** Twice the words of the comparable key, plus 1 if the original follows. */
export const ROW_KEY_SIZE = 2;
export const ROW_KEY = 3;

/** Where the key of a keyed row can be decoded. */
export function keyPosition(words: Int32Array, row: number): number {
  const size = words[row + ROW_KEY_SIZE];
  return (size & 1) === 0 ? row + ROW_KEY : row + ROW_KEY + (size >> 1) + 1;
}

export function valuePosition(words: Int32Array, row: number): number {
  const size = words[row + ROW_KEY_SIZE];
  const end = row + ROW_KEY + (size >> 1);
  return (size & 1) === 0 ? end : end + 1 + words[end];
}

/** The key of a keyed row if it is a `SMALL_INT`, and else -1. */
export function smallIntKey(words: Int32Array, row: number): number {
  return (words[row + ROW_KEY] & 15) === SMALL_INT ? words[row + ROW_KEY] >> 4 : -1;
}

/** The word for `null`. With it as the seed, a null key has the hash 0 and goes to partition 0, as in Spark. */
export const KEY_SEED = (1 << 4) | CONSTANT;

export function addToHash(hash: number, word: number): number {
  const mixed = Math.imul(hash ^ word, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}

export function finishHash(hash: number): number {
  const once = Math.imul(hash, 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

export function hashWords(words: Int32Array, from: number, to: number, seed: number): number {
  let hash = seed;
  for (let at = from; at < to; at++) hash = addToHash(hash, words[at]);
  return finishHash(hash);
}

/** Whether two keyed rows have the same comparable key. */
export function sameKey(a: Int32Array, rowA: number, b: Int32Array, rowB: number): boolean {
  const size = a[rowA + ROW_KEY_SIZE] >> 1;
  if (size !== b[rowB + ROW_KEY_SIZE] >> 1) return false;
  for (let i = ROW_KEY; i < ROW_KEY + size; i++) if (a[rowA + i] !== b[rowB + i]) return false;
  return true;
}

export function copyWords(source: Int32Array, from: number, count: number, target: Int32Array, to: number): void {
  // A view costs as much as copying some dozens of words.
  if (count > 96) return target.set(source.subarray(from, from + count), to);
  if ((count & 1) === 1) target[to] = source[from];
  for (let i = count & 1; i < count; i += 2) {
    target[to + i] = source[from + i];
    target[to + i + 1] = source[from + i + 1];
  }
}

/** A record or key that the engine cannot work with. Another attempt would fail in the same way. */
export class RecordError extends Error {
  override name = 'RecordError';
}

/** Its message goes on from the name of what was read. */
export class DamagedFrameError extends RecordError {}
