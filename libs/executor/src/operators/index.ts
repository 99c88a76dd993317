import type { Operator, OperatorOf } from '@firesteel/rdd';
import type { Cursor, Sink } from '../task/cursor.ts';
import type { Part } from '../task/part.ts';
import { combine } from './combine.ts';
import { eachRecord, mapAsync } from './each-record.ts';
import { group } from './group.ts';
import { join } from './join.ts';
import { inputRows } from './keyed-input.ts';
import { emitPairs, emitRecords } from './rows.ts';
import { sort } from './sort.ts';
import { collection, files, localCheckpoint, range, source } from './sources.ts';
import { cartesian, concat, fold, mapPartitions, save, take } from './whole-partition.ts';

type Implementation<Kind extends Operator['kind']> = (
  part: Part,
  operator: OperatorOf<Kind>,
  next: Sink,
  chunk: number,
) => Cursor;

const implementations: { [Kind in Operator['kind']]: Implementation<Kind> } = {
  range,
  collection,
  files,
  source,
  localCheckpoint,
  map: eachRecord,
  mapValues: eachRecord,
  keyBy: eachRecord,
  filter: eachRecord,
  flatMap: eachRecord,
  flatMapValues: eachRecord,
  mapAsync,
  mapPartitions,
  fold,
  take,
  concat,
  cartesian,
  shuffled: (part, { keyed }, next, chunk) => (keyed ? emitPairs : emitRecords)(part, inputRows(part, 0), next, chunk),
  combine,
  group,
  cogroup: group,
  join,
  sort,
  save,
};

/** Runs a part's operator over its inputs. */
export function compute(part: Part, next: Sink, chunk: number): Cursor {
  const { operator } = part.node;
  return (implementations[operator.kind] as Implementation<Operator['kind']>)(part, operator, next, chunk);
}
