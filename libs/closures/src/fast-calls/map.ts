/** The equivalents of `map`. Each call in the user's code gets its own copies, which use only their parameters and globals. */
import { TYPED_ARRAYS } from '@firesteel/records';
import { ownCopy } from '../own-copy.ts';
import type { Call } from './rewrite.ts';

type Mapper = (item: unknown, index: number, items: unknown[]) => unknown;
type Unrolled = (items: unknown[], f: Mapper) => unknown[];

/** V8 would not inline a longer one. */
const LONGEST_UNROLLED = 12;

/** For arrays of one length, such as vectors or rows: V8 makes a literal faster than it fills an array. */
function unrolled(length: number): Unrolled | undefined {
  if (length === 0 || length > LONGEST_UNROLLED) return undefined;
  const results = Array.from(
    { length },
    (_, i) => `${i} in items ? f(items[${i}], ${i}, items) : (holes |= ${1 << i})`,
  );
  return ownCopy<Unrolled>(`function map(items, f) {
    let holes = 0;
    const results = [${results.join()}];
    for (let i = 0; holes >> i; i++) if ((holes >> i) & 1) delete results[i];
    return results;
  }`);
}

/**
 * V8's own `map` starts each result as an array of small integers, and converts it at the first fraction. A copy of
 * this function learns what its results hold.
 */
function map(native: unknown, otherwise: Call, unroll: typeof unrolled): Call {
  let firstLength = -1;
  let ofFirstLength: Unrolled | undefined;
  function inLoop(items: unknown[], f: Mapper): unknown[] {
    const { length } = items;
    const results = new Array<unknown>(length);
    for (let i = 0; i < length; i++) if (i in items) results[i] = f(items[i], i, items);
    return results;
  }
  return function map(items, f: Mapper) {
    if (!Array.isArray(items) || items.map !== native || items.constructor !== Array || typeof f !== 'function') {
      return otherwise(items, f as never);
    }
    if (firstLength < 0) ofFirstLength = unroll((firstLength = items.length));
    return items.length === firstLength && ofFirstLength ? ofFirstLength(items, f) : inLoop(items, f);
  };
}

/** V8 never inlines the `map` of a typed array, nor the function that it calls. */
function typedMap(native: unknown, types: readonly unknown[], otherwise: Call): Call {
  return function map(receiver, f: Mapper) {
    const items = receiver as Float64Array;
    const type = ArrayBuffer.isView(receiver) && items.map === native ? items.constructor : undefined;
    // The built-in refuses a detached array, whose length is 0.
    if (!types.includes(type) || items.length === 0 || typeof f !== 'function') return otherwise(items, f as never);
    const { length } = items;
    const results = new (type as Float64ArrayConstructor)(length);
    for (let i = 0; i < length; i++) results[i] = f(items[i], i, items as never) as number;
    return results;
  };
}

export function fastMap(native: unknown, otherwise: Call): Call {
  const ofTyped = ownCopy(typedMap)(Reflect.get(Uint8Array.prototype, 'map'), TYPED_ARRAYS, otherwise);
  return ownCopy(map)(native, ofTyped, unrolled);
}
