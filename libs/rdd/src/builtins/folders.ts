import { recordCodec } from '@firesteel/closures';
import { compareValues, describeValue, orderKind, RecordError, snapshot, type Comparator } from '@firesteel/records';
import type { Folder } from '../operator.ts';
import { addToMoments, noMoments } from '../stat-counter.ts';
import type { PartitionInfo } from './partition-info.ts';
import { countUpTo } from './search.ts';
import { addToSketch } from './sketch.ts';

function folding<T, U>(total: U, add: (total: U, record: T) => U): Folder<T> {
  return {
    add(record) {
      total = add(total, record);
    },
    finish: () => [total],
  };
}

function asNumber(record: unknown): number {
  if (typeof record === 'number') return record;
  throw new RecordError(`Expected a number, and got ${describeValue(record)}`);
}

/** A comparator such as `a > b` would leave records in no order at all. */
function checked<T>(compare: Comparator<T>): Comparator<T> {
  return (a, b) => {
    const order: unknown = compare(a, b);
    if (typeof order === 'number' || typeof order === 'bigint') return Number(order);
    throw new RecordError(
      `A comparator must give a negative number, 0 or a positive number, and gave ${describeValue(order)}`,
    );
  };
}

/** The user's comparator or the default one, reversed if need be. */
export function comparatorFor<T>(compare: Comparator<T> | undefined, ascending: boolean): Comparator<T> {
  const order = compare ? checked(compare) : compareValues;
  return ascending ? order : (a, b) => order(b, a);
}

export const folders = {
  count(): Folder {
    let count = 0;
    return {
      add() {
        count++;
      },
      finish: () => [count],
    };
  },

  glom(): Folder {
    const records: unknown[] = [];
    return { add: (record) => records.push(record), finish: () => [records] };
  },

  aggregate: <T, U>(_: PartitionInfo, zero: U, add: (total: U, record: T) => U): Folder<T> => folding(zero, add),

  /** Puts out nothing for an empty partition. */
  reduce<T>(_: PartitionInfo, merge: (a: T, b: T) => T): Folder<T> {
    const total: T[] = [];
    return {
      add(record) {
        total[0] = total.length === 0 ? record : merge(total[0], record);
      },
      finish: () => total,
    };
  },

  /** The first `count` records in order. Most records lose to the last of those and cost one comparison. */
  firstInOrder<T>(_: PartitionInfo, count: number, compare: Comparator<T> | undefined, ascending: boolean): Folder<T> {
    const order = comparatorFor(compare, ascending);
    // Boxed, since `sort` puts undefined last without asking the comparator.
    const kept: [T][] = [];
    let last: [T] | undefined;
    function trim(): T[] {
      kept.sort((a, b) => order(a[0], b[0])).splice(count);
      last = kept[count - 1];
      return kept.map(([record]) => record);
    }
    return {
      add(record) {
        if (last && order(record, last[0]) >= 0) return;
        if (!compare) orderKind(record);
        if (kept.push([snapshot(record, recordCodec)]) >= 2 * count) trim();
      },
      finish: trim,
    };
  },

  moments: (): Folder => folding(noMoments(), (moments, record) => addToMoments(moments, asNumber(record))),

  histogram: (_: PartitionInfo, edges: number[]): Folder =>
    folding(new Array<number>(edges.length - 1).fill(0), (counts, record) => {
      const value = asNumber(record);
      if (value >= edges[0] && value <= edges[counts.length]) {
        counts[countUpTo(counts.length, (i) => edges[i] <= value) - 1]++;
      }
      return counts;
    }),

  sketch: (_: PartitionInfo, bits: number): Folder =>
    folding<unknown, Uint8Array>(new Uint8Array(2 ** bits), addToSketch),
};
