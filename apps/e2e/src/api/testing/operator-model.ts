/** Each operator twice: on an RDD of pairs, and on a plain array. */
import { crc32 } from 'node:zlib';
import { HashPartitioner, RangePartitioner, StorageLevel, type RDD } from 'firesteel';
import { textOf } from './random-values.ts';

export type Row = [unknown, unknown];

export interface Choices {
  /** From 1 to 5. */
  n: number;
  keys: unknown[];
  ranks: any[];
}

interface Operator {
  rdd: (rows: RDD<Row>, other: RDD<Row>, choices: Choices) => RDD<any>;
  model: (rows: Row[], other: Row[], choices: Choices) => any[];
  /** What it does to the order of the records. Unset: it loses it. */
  order?: 'keeps' | 'needs' | 'sets';
}

const keyText = ([key]: Row) => textOf(key, true);
/** Of equal keys, any one may stand for all. */
export const rowText = (row: Row) => `${keyText(row)} ${textOf(row[1])}`;
const hash = (row: Row) => crc32(rowText(row));
const pick = <T>(items: T[], row: Row) => items[hash(row) % items.length];
const sign = (a: any, b: any) => (a < b ? -1 : a > b ? 1 : 0);
const byText = (a: unknown, b: unknown) => sign(textOf(a), textOf(b));
const least = (a: unknown, b: unknown) => (byText(a, b) <= 0 ? a : b);
const inOrder = (values: unknown[]) => values.map((own) => [own]).sort(byText);
const same = (rows: Row[]) => rows;

function cogroup(left: Row[], right: Row[] = []): [unknown, [unknown[], unknown[]]][] {
  const groups = new Map<string, [unknown, [unknown[], unknown[]]]>();
  for (const [side, rows] of [left, right].entries()) {
    for (const row of rows) groups.getOrInsert(keyText(row), [row[0], [[], []]])[1][side].push(row[1]);
  }
  return [...groups.values()];
}

const byKey = (summarize: (values: any[]) => unknown) => (rows: Row[]) =>
  cogroup(rows).map(([key, [values]]) => [key, summarize(values)]);

function joining(method: 'join' | `${'left' | 'right' | 'full'}OuterJoin`): Operator {
  const padded = (values: unknown[], unless: RegExp) => (values.length > 0 || unless.test(method) ? values : [null]);
  return {
    rdd: (rows, other, { n }) => rows[method](other, n > 3 ? undefined : n),
    model: (rows, other) =>
      cogroup(rows, other).flatMap(([key, [left, right]]) =>
        padded(left, /^(join|left)/).flatMap((a) => padded(right, /^(join|right)/).map((b) => [key, [a, b]])),
      ),
  };
}

function perRecord(method: 'map' | 'filter' | 'flatMap', make: (choices: Choices) => (row: Row) => any): Operator {
  const apply = (rows: any, _: unknown, choices: Choices) => rows[method](make(choices));
  return { rdd: apply, model: apply, order: 'keeps' };
}

const unchanged = (rdd: Operator['rdd'], order?: 'keeps'): Operator => ({ rdd, model: same, order });
const keysWhere = (keep: (left: unknown[], right: unknown[]) => boolean) => (rows: Row[], other: Row[]) =>
  cogroup(rows, other).flatMap(([key, sides]) => (keep(...sides) ? [[key, 0]] : []));
const asRow = (key: unknown): Row => [key, 0];

export const OPERATORS: Record<string, Operator> = {
  map: perRecord('map', ({ keys }) => (row) => [pick(keys, row), row[1]]),
  filter: perRecord(
    'filter',
    ({ n }) =>
      (row) =>
        hash(row) % (n + 1) > 0,
  ),
  flatMap: perRecord('flatMap', () => (row) => Array(hash(row) % 3).fill(row)),
  mapValues: {
    rdd: (rows) => rows.mapValues((own) => ({ own })),
    model: (rows) => rows.map(([key, own]) => [key, { own }]),
    order: 'keeps',
  },
  flatMapValues: {
    rdd: (rows, _, { n }) => rows.flatMapValues((own) => [own, n]),
    model: (rows, _, { n }) => rows.flatMap((row) => [row, [row[0], n]]),
    order: 'keeps',
  },
  mapAsync: unchanged((rows, _, { n }) => rows.mapAsync(async (row) => row, { concurrency: n }), 'keeps'),
  mapPartitions: unchanged((rows) => rows.mapPartitions((own) => own.map((row) => row), true), 'keeps'),
  asyncPartitions: unchanged(
    (rows) =>
      rows.mapPartitions(async function* (own) {
        for await (const row of own) yield row;
      }),
    'keeps',
  ),
  coalesce: unchanged((rows, _, { n }) => rows.coalesce(n), 'keeps'),
  persist: unchanged((rows, _, { n }) => rows.filter(Boolean).persist(Object.values(StorageLevel)[n]), 'keeps'),
  localCheckpoint: unchanged((rows) => rows.filter(Boolean).localCheckpoint(), 'keeps'),
  repartition: unchanged((rows, _, { n }) => rows.repartition(n)),
  partitionBy: unchanged((rows, _, { n }) => rows.partitionBy(new HashPartitioner(n))),
  rangePartition: unchanged((rows, _, { n }) => {
    const byKeyText = (a: unknown, b: unknown) => sign(textOf(a, true), textOf(b, true));
    return rows.partitionBy(new RangePartitioner(n, rows, true, byKeyText));
  }),
  union: { rdd: (rows, other) => rows.union(other), model: (rows, other) => [...rows, ...other] },
  zipWithIndex: {
    rdd: (rows) => rows.zipWithIndex().map(([[key, own], index]) => [key, [own, index]]),
    model: (rows) => rows.map(([key, own], index) => [key, [own, index]]),
    order: 'needs',
  },
  zip: {
    rdd: (rows) => rows.keys().zip(rows.values()),
    model: same,
    order: 'needs',
  },
  cartesian: {
    rdd: (rows, _, { n }) => rows.cartesian(rows.context.range(0, 2, 1, n)).map(([[key, own], i]) => [key, [own, i]]),
    model: (rows) => rows.flatMap(([key, own]) => [0, 1].map((i) => [key, [own, i]])),
  },
  reduceByKey: { rdd: (rows) => rows.reduceByKey(least), model: byKey((values) => values.reduce(least)) },
  aggregateByKey: {
    rdd: (rows, _, { n }) =>
      rows
        .aggregateByKey<unknown[]>(
          [],
          (all, own) => (all.push(own), all),
          (a, b) => a.concat(b),
          n,
        )
        .mapValues(inOrder),
    model: byKey(inOrder),
  },
  combineByKey: {
    rdd: (rows, _, { n }) =>
      rows.combineByKey(
        () => 1,
        (count) => count + 1,
        (a, b) => a + b,
        n,
        n % 2 === 0,
      ),
    model: byKey((values) => values.length),
  },
  groupByKey: { rdd: (rows, _, { n }) => rows.groupByKey(n).mapValues(inOrder), model: byKey(inOrder) },
  cogroup: {
    rdd: (rows, other) => rows.cogroup(other).mapValues((sides) => sides.map(inOrder)),
    model: (rows, other) => cogroup(rows, other).map(([key, sides]) => [key, sides.map(inOrder)]),
  },
  join: joining('join'),
  leftOuterJoin: joining('leftOuterJoin'),
  rightOuterJoin: joining('rightOuterJoin'),
  fullOuterJoin: joining('fullOuterJoin'),
  subtractByKey: {
    rdd: (rows, other) => rows.subtractByKey(other),
    model: (rows, other) =>
      cogroup(rows, other).flatMap(([key, [left, right]]) => (right.length > 0 ? [] : left.map((own) => [key, own]))),
  },
  distinct: { rdd: (rows) => rows.keys().distinct().map(asRow), model: keysWhere((left) => left.length > 0) },
  intersection: {
    rdd: (rows, other) => rows.keys().intersection(other.keys()).map(asRow),
    model: keysWhere((left, right) => left.length > 0 && right.length > 0),
  },
  sortBy: {
    rdd: (rows, _, { n, ranks }) => rows.sortBy((row) => [pick(ranks, row), rowText(row)], n % 2 === 0, n),
    model: (rows, _, { n, ranks }) =>
      rows
        .map((row) => ({ row, rank: pick(ranks, row), text: rowText(row) }))
        .sort((a, b) => (sign(a.rank, b.rank) || sign(a.text, b.text)) * (n % 2 === 0 ? 1 : -1))
        .map(({ row }) => row),
    order: 'sets',
  },
  sortByComparator: {
    rdd: (rows, _, { n }) => rows.sortBy(rowText, true, n, (a, b) => sign(b, a)),
    model: (rows) =>
      rows
        .map((row) => ({ row, text: rowText(row) }))
        .sort((a, b) => sign(b.text, a.text))
        .map(({ row }) => row),
    order: 'sets',
  },
};
