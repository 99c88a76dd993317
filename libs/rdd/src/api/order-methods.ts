import { load } from '@firesteel/closures';
import type { Comparator } from '@firesteel/records';
import { asOneCall } from '../call-site.ts';
import { checkPartitions } from '../checks.ts';
import { narrow, type Plan, type RddNode } from '../node.ts';
import type { Ordering, ShuffleWrite } from '../operator.ts';
import type { Partitioner } from '../partitioner.ts';
import { RangePartitioner } from '../range-partitioner.ts';
import { builtin, optionalComparator, shipped } from '../recipe.ts';
import { shuffle } from '../shuffles.ts';
import { JoinMethods } from './join-methods.ts';
import type { RDD } from './rdd.ts';
import type { KeyOf, Pair, RecordsOf } from './types.ts';

function keysFor({ ascending, compare }: Ordering): ShuffleWrite['keys'] {
  return compare ? 'plain' : ascending ? 'ascending' : 'descending';
}

/** The partitions of `parent` that can hold keys between two ends in the default order. */
function partitionsBetween(parent: RddNode, ends: unknown[] | undefined): Omit<Plan, 'operator'> {
  const { partitioner, numPartitions } = parent.plan;
  if (!ends || !(partitioner instanceof RangePartitioner) || partitioner.ranges.compare) {
    return { dependencies: [narrow(parent)], numPartitions, partitioner };
  }
  const [first, last] = ends.map((key) => partitioner.getPartition(key)).sort((a, b) => a - b);
  const mapping = { kind: 'range', childStart: -first, length: last + 1 } as const;
  return { dependencies: [narrow(parent, mapping)], numPartitions: last - first + 1 };
}

/**
 * Transformations by order. The default order is by value for numbers, bigints, dates and Temporal values, by UTF-16
 * code unit for strings, and item by item for arrays. Other keys, and keys of mixed types, need a comparator.
 */
export class OrderMethods<T> extends JoinMethods<T> {
  /**
   * Sorts the pairs by key, within and across partitions. It first runs a job to sample the keys.
   * @example const alphabetical = counts.sortByKey();
   */
  sortByKey(
    this: this & RecordsOf<Pair>,
    ascending = true,
    numPartitions?: number,
    compare?: Comparator<KeyOf<T>>,
  ): RDD<T> {
    if (typeof ascending !== 'boolean') {
      throw new TypeError('A sort takes ascending (true or false), then a number of partitions, then a comparator');
    }
    if (numPartitions !== undefined) checkPartitions(numPartitions);
    const parent = this.node;
    const ordering = { ascending, compare: optionalComparator(compare) };
    let partitioner: RangePartitioner;
    return this.context.createRdd('sortByKey', (call) => ({
      parents: [parent],
      expectedPartitioner: true,
      prepare(action) {
        partitioner = RangePartitioner.over(parent, numPartitions ?? parent.numPartitions, { ...ordering, bounds: [] });
        return partitioner.sample(action);
      },
      plan() {
        const bounds = compare ? undefined : shipped(partitioner.ranges.bounds);
        const placement = bounds
          ? { kind: 'range' as const, bounds }
          : { kind: 'custom' as const, partitioner: shipped(partitioner) };
        return {
          operator: { kind: 'sort', ordering, bounds },
          dependencies: [shuffle(parent, call, partitioner.numPartitions, { keys: keysFor(ordering), placement })],
          numPartitions: partitioner.numPartitions,
          partitioner,
        };
      },
    }));
  }

  /**
   * Sorts the records by a key of each.
   * @example const busiest = counts.sortBy(([, count]) => count, false);
   */
  sortBy<K>(f: (record: T) => K, ascending = true, numPartitions?: number, compare?: Comparator<K>): RDD<T> {
    return asOneCall('sortBy', () => this.keyBy(f).sortByKey(ascending, numPartitions, compare).values());
  }

  /**
   * Partitions the pairs, and sorts each partition by key, in one shuffle.
   * @example const runs = events.repartitionAndSortWithinPartitions(byUser);
   */
  repartitionAndSortWithinPartitions(
    this: this & RecordsOf<Pair>,
    partitioner: Partitioner,
    compare?: Comparator<KeyOf<T>>,
  ): RDD<T> {
    const ordering = { ascending: true, compare: optionalComparator(compare) };
    return this.byKey('repartitionAndSortWithinPartitions', [], partitioner, (target) => ({
      operator: { kind: 'sort', ordering },
      dependencies: [target.shuffle(this.node, keysFor(ordering))],
    }));
  }

  /**
   * The pairs whose key is from `lower` to `upper`, both included. After `sortByKey`, it skips the other partitions.
   * @example const march = byDay.filterByRange('2026-03-01', '2026-03-31');
   */
  filterByRange(
    this: this & RecordsOf<Pair>,
    lower: KeyOf<T>,
    upper: KeyOf<T>,
    compare?: Comparator<KeyOf<T>>,
  ): RDD<T> {
    const parent = this.node;
    const ends = shipped([lower, upper]);
    const f = builtin('inKeyRange', ends, optionalComparator(compare));
    return this.context.createRdd('filterByRange', () => ({
      parents: [parent],
      expectedPartitioner: parent.knownPartitioner,
      plan: () => ({
        operator: { kind: 'filter', f },
        ...partitionsBetween(parent, compare ? undefined : load<unknown[]>(ends.shipment)),
      }),
    }));
  }
}
