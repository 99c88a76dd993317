/** Firesteel's own functions over records, for `map`, `filter` and combiners. */
import { recordCodec } from '@firesteel/closures';
import { copierOf, type Comparator } from '@firesteel/records';
import { asPair } from '../checks.ts';
import { comparatorFor } from './folders.ts';
import type { PartitionInfo } from './partition-info.ts';
import { addToSketch, estimateDistinct, mergeSketches } from './sketch.ts';
import { hashOfKey } from '../partitioner.ts';

type Mapper = (record: unknown) => unknown;
type Merger = (a: never, b: never) => unknown;

export const functions = {
  key: (): Mapper => (record) => asPair(record)[0],
  value: (): Mapper => (record) => asPair(record)[1],
  pairedWith:
    (_: PartitionInfo, value: unknown): Mapper =>
    (record) => [record, value],
  constant:
    (_: PartitionInfo, value: unknown): Mapper =>
    () =>
      value,
  keyedByPartition:
    ({ index }: PartitionInfo, modulus: number): Mapper =>
    (record) => [index % modulus, record],
  withPartition:
    ({ index }: PartitionInfo): Mapper =>
    (record) => [[index, asPair(record)[0]], 1],
  first: (): Merger => (a) => a,
  add: (): Merger => (a: number, b: number) => a + b,

  withUniqueId({ index, count }: PartitionInfo): Mapper {
    let next = index - count;
    return (record) => [record, (next += count)];
  },

  /** Starts a key's combiner from its own copy of the zero value. */
  fromZero(_: PartitionInfo, zero: unknown, add: (total: unknown, value: unknown) => unknown): Mapper {
    const freshZero = copierOf(zero, recordCodec);
    return (value) => add(freshZero(), value);
  },

  /** Lets through the records of one key, and a few others that share its hash. */
  hasKeyHash(_: PartitionInfo, hash: number): Mapper {
    return (record) => hashOfKey(asPair(record)[0]) === hash;
  },

  inKeyRange(_: PartitionInfo, range: [unknown, unknown], compare: Comparator<unknown> | undefined): Mapper {
    const order = comparatorFor(compare, true);
    return (record) => order(asPair(record)[0], range[0]) >= 0 && order(asPair(record)[0], range[1]) <= 0;
  },

  newSketch:
    (_: PartitionInfo, bits: number): Mapper =>
    (value) =>
      addToSketch(new Uint8Array(2 ** bits), value),
  addToSketch: (): Merger => addToSketch,
  mergeSketches: (): Merger => mergeSketches,
  estimateDistinct: (): ((sketch: Uint8Array) => number) => estimateDistinct,
};
