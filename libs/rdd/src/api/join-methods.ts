import { asOneCall } from '../call-site.ts';
import type { JoinType, Operator } from '../operator.ts';
import { PendingPartitioner, type Partitioning } from '../shuffles.ts';
import { KeyMethods } from './key-methods.ts';
import type { RDD } from './rdd.ts';
import type { KeyOf, Pair, RecordsOf, SameKey, ValueOf } from './types.ts';

type Joined<T, Left, Right> = RDD<[KeyOf<T>, [Left, Right]]>;
type Cogrouped<Inputs extends unknown[]> = RDD<
  [KeyOf<Inputs[0]>, { [Index in keyof Inputs]: ValueOf<Inputs[Index]>[] }]
>;

/** Transformations that match the keys of several RDDs. */
export class JoinMethods<T> extends KeyMethods<T> {
  /**
   * A pair for each two values with the same key. It is fastest with the smaller RDD as `other`.
   * @example const named = orders.join(customers).map(([id, [order, customer]]) => [customer.name, order.total]);
   */
  join<P extends SameKey<T>>(
    this: this & RecordsOf<Pair>,
    other: RDD<P>,
    partitioning?: Partitioning,
  ): Joined<T, ValueOf<T>, P[1]> {
    return this.#joined('join', 'inner', other, partitioning);
  }

  /**
   * Like `join`, and keeps this RDD's unmatched values, with `null`.
   * @example const unknown = orders.leftOuterJoin(customers).filter(([, [, customer]]) => customer === null);
   */
  leftOuterJoin<P extends SameKey<T>>(
    this: this & RecordsOf<Pair>,
    other: RDD<P>,
    partitioning?: Partitioning,
  ): Joined<T, ValueOf<T>, P[1] | null> {
    return this.#joined('leftOuterJoin', 'left', other, partitioning);
  }

  /**
   * Like `join`, and keeps the other RDD's unmatched values, with `null`.
   * @example const all = orders.rightOuterJoin(customers);
   */
  rightOuterJoin<P extends SameKey<T>>(
    this: this & RecordsOf<Pair>,
    other: RDD<P>,
    partitioning?: Partitioning,
  ): Joined<T, ValueOf<T> | null, P[1]> {
    return this.#joined('rightOuterJoin', 'right', other, partitioning);
  }

  /**
   * Like `join`, and keeps the unmatched values of both, with `null`.
   * @example const changes = yesterday.fullOuterJoin(today);
   */
  fullOuterJoin<P extends SameKey<T>>(
    this: this & RecordsOf<Pair>,
    other: RDD<P>,
    partitioning?: Partitioning,
  ): Joined<T, ValueOf<T> | null, P[1] | null> {
    return this.#joined('fullOuterJoin', 'full', other, partitioning);
  }

  /**
   * The pairs whose key is not in `other`.
   * @example const unpaid = invoices.subtractByKey(payments);
   */
  subtractByKey(this: this & RecordsOf<Pair>, other: RDD<SameKey<T>>, partitioning?: Partitioning): RDD<T> {
    return this.#joined('subtractByKey', 'anti', other, partitioning ?? new PendingPartitioner(this.node));
  }

  /**
   * For each key of any of two to four RDDs, an array of its values in each.
   * @example const summary = customers.cogroup(orders).mapValues(([[customer], orders]) => [customer, orders.length]);
   */
  cogroup<B extends SameKey<T>>(
    this: this & RecordsOf<Pair>,
    b: RDD<B>,
    partitioning?: Partitioning,
  ): Cogrouped<[T, B]>;
  cogroup<B extends SameKey<T>, C extends SameKey<T>>(
    this: this & RecordsOf<Pair>,
    b: RDD<B>,
    c: RDD<C>,
    partitioning?: Partitioning,
  ): Cogrouped<[T, B, C]>;
  cogroup<B extends SameKey<T>, C extends SameKey<T>, D extends SameKey<T>>(
    this: this & RecordsOf<Pair>,
    b: RDD<B>,
    c: RDD<C>,
    d: RDD<D>,
    partitioning?: Partitioning,
  ): Cogrouped<[T, B, C, D]>;
  cogroup(...args: unknown[]): unknown {
    const partitioning = args.at(-1) instanceof JoinMethods ? undefined : (args.pop() as Partitioning | undefined);
    return this.#matched('cogroup', { kind: 'cogroup' }, args, partitioning);
  }

  /**
   * `cogroup` with the default partitioner.
   * @example const both = customers.groupWith(orders);
   */
  groupWith<Others extends SameKey<T>[]>(
    this: this & RecordsOf<Pair>,
    ...others: { [Index in keyof Others]: RDD<Others[Index]> }
  ): Cogrouped<[T, ...Others]> {
    return this.#matched('groupWith', { kind: 'cogroup' }, others, undefined);
  }

  /**
   * The distinct records that are in both.
   * @example const returning = lastWeek.intersection(thisWeek);
   */
  intersection(other: RDD<T>, partitioning?: Partitioning): RDD<T> {
    return asOneCall('intersection', () => {
      const [mine, theirs] = [this.asKeys(null), this.#checked(other).asKeys(null)];
      const shared = mine.cogroup(theirs, partitioning).partitioner!;
      return this.distinctKeys(shared).join(other.distinctKeys(shared), shared).keys();
    });
  }

  /**
   * The records that are not in `other`, repeats included.
   * @example const fresh = urls.subtract(visited);
   */
  subtract(other: RDD<T>, partitioning?: Partitioning): RDD<T> {
    return asOneCall('subtract', () =>
      this.asKeys(null).subtractByKey(this.#checked(other).asKeys(null), partitioning).keys(),
    );
  }

  #checked(other: RDD<T>): RDD<T> {
    return this.context.nodeOf(other).owner as RDD<T>;
  }

  #joined<U>(method: string, type: JoinType, other: unknown, partitioning: Partitioning | undefined): RDD<U> {
    return this.#matched(method, { kind: 'join', type }, [other], partitioning);
  }

  #matched<U>(
    method: string,
    operator: Operator,
    others: readonly unknown[],
    partitioning: Partitioning | undefined,
  ): RDD<U> {
    return this.byKey(method, others, partitioning, (target) => ({
      operator,
      dependencies: target.parents.map((parent) => target.gather(parent)),
    }));
  }
}
