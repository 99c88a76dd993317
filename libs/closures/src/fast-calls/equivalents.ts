/**
 * What rewritten calls run. Each gives exactly what the built-in method would, and leaves to that method any value
 * that is not the usual case.
 */
import { sortedByNumbers } from '@firesteel/records';
import { fastMap } from './map.ts';
import type { Call, CallSite } from './rewrite.ts';
import { splitIntoNumbers, toNumber } from './to-number.ts';

type KeyOf = (a: unknown, b: unknown) => unknown;

/** Where each piece of a string ends. */
const pieceEnds = new Int32Array(64);

/**
 * V8's own `split` calls into its runtime, which costs as much as cutting out several pieces. Pieces that only go to
 * `Number` may as well be numbers already.
 */
function split(native: unknown, otherwise: Call, givesNumbers: boolean): Call {
  return (text, separator: string) => {
    if (typeof text !== 'string' || text.split !== native) return otherwise(text, separator as never);
    if (givesNumbers) return splitIntoNumbers(text, separator);
    const step = separator.length;
    let count = 0;
    for (let at = text.indexOf(separator); at >= 0; at = text.indexOf(separator, at + step)) {
      if (count === pieceEnds.length) return text.split(separator);
      pieceEnds[count++] = at;
    }
    const pieces = new Array<string>(count + 1);
    let from = 0;
    for (let i = 0; i < count; from = pieceEnds[i++] + step) pieces[i] = text.slice(from, pieceEnds[i]);
    pieces[count] = text.slice(from);
    return pieces;
  };
}

/** The keys, unless subtracting some of them could give `NaN` or call the user's code. */
function numericKeys(items: unknown[], keyOf: KeyOf, sign: number): number[] | undefined {
  const keys = new Array<number>(items.length);
  for (let i = 0; i < items.length; i++) {
    const item = items.at(i);
    const key = item === undefined ? undefined : keyOf(item, item);
    keys[i] = typeof key === 'number' || (key instanceof Date && key.constructor === Date) ? sign * +key : NaN;
    if (Number.isNaN(keys[i])) return undefined;
  }
  return keys;
}

/** A stable sort by numbers has only one result, so it needs no comparator. */
function sort(native: unknown, otherwise: Call, method: 'sort' | 'toSorted', descending: boolean): Call {
  return (items, keyOf: KeyOf) => {
    const isUsual = Array.isArray(items) && items[method] === native && items.constructor === Array && items.length > 1;
    const keys = isUsual ? numericKeys(items, keyOf, descending ? -1 : 1) : undefined;
    if (!isUsual || !keys) {
      const subtract = (a: unknown, b: unknown): number => (keyOf(a, b) as number) - (keyOf(b, a) as number);
      return otherwise(items, subtract as never);
    }
    const sorted = sortedByNumbers(items, keys);
    if (method === 'toSorted') return sorted;
    for (let i = 0; i < sorted.length; i++) items[i] = sorted.at(i);
    return items;
  };
}

export function equivalentOf(site: CallSite): Call {
  if (site.method === 'Number') return toNumber;
  const { method } = site;
  const native: unknown = Reflect.get(method === 'split' ? String.prototype : Array.prototype, method);
  const otherwise: Call = (receiver, argument: unknown) => {
    const own = (receiver as Record<string, unknown> | undefined)?.[method];
    if (typeof own === 'function') return Reflect.apply(own, receiver, [argument === toNumber ? Number : argument]);
    const error = new TypeError(
      receiver === undefined || receiver === null
        ? `Cannot read properties of ${receiver} (reading '${method}')`
        : `${site.receiver}.${method} is not a function`,
    );
    Error.captureStackTrace(error, call);
    throw error;
  };
  let call: Call;
  if (site.method === 'split') call = split(native, otherwise, site.givesNumbers);
  else if (site.method === 'map') call = fastMap(native, otherwise);
  else call = sort(native, otherwise, site.method, site.descending);
  return call;
}
