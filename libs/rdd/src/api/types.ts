import type { ActionOptions } from '../engine.ts';

/** As a constraint, it makes TypeScript infer `[word, 1]` as a pair and not as an array. */
export type Hint = [] | Hint[] | {} | null | undefined | void;

export type Pair = readonly [unknown, unknown];
export type KeyOf<T> = T extends Pair ? T[0] : never;
export type ValueOf<T> = T extends Pair ? T[1] : never;
/** A pair that can be joined with the pairs `T`. */
export type SameKey<T> = readonly [KeyOf<T>, unknown];

/** An RDD whose records are `T`s. Methods for pairs and for numbers ask this of their receiver. */
export interface RecordsOf<out T> {
  readonly '~record'?: { type: T };
}

export type UnlessAny<T> = 0 extends 1 & T ? never : unknown;

export type Merge<T> = (a: T, b: T) => T;

/** A partition's records. It can be read once, with `for` or with `for await`. */
export type PartitionIterator<T> = IteratorObject<T, undefined> & AsyncIterable<T>;

export type PartitionOutput<U> = Iterable<U> | AsyncIterable<U> | PromiseLike<Iterable<U> | AsyncIterable<U>>;

/** An optional argument, which `{ signal }` may follow or replace. */
export type Then<Optional> = [options?: ActionOptions] | [optional: Optional | undefined, options?: ActionOptions];

/** Separates an action's optional arguments from the options that may end them. */
export function splitOptions<Optional extends unknown[]>(
  args: unknown[],
): [ActionOptions | undefined, ...Partial<Optional>] {
  const last = args.at(-1);
  const hasOptions = typeof last === 'object' && last !== null && !Array.isArray(last);
  return (hasOptions ? [last, ...args.slice(0, -1)] : [undefined, ...args]) as never;
}
