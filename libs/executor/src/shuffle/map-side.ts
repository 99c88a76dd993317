import { asPair, type Combiner, type ShuffleWrite } from '@firesteel/rdd';
import {
  beginEqualityKey,
  beginPlainKey,
  beginSortKey,
  LOOKUP_SIZE,
  writeRow,
  writeValue,
  type RowWriter,
} from '@firesteel/records';
import { Combination } from '../operators/combination.ts';
import type { TaskResult } from '../protocol.ts';
import { CHUNK, type Cursor, type Sink } from '../task/cursor.ts';
import type { Part } from '../task/part.ts';
import { ShuffleWriter } from './shuffle-writer.ts';

type BeginKey = (rows: RowWriter, key: unknown) => void;

const BEGIN_KEY: Record<Exclude<ShuffleWrite['keys'], 'none'>, BeginKey> = {
  equality: beginEqualityKey,
  plain: beginPlainKey,
  ascending: (rows, key) => beginSortKey(rows, key, true),
  descending: (rows, key) => beginSortKey(rows, key, false),
};

// If this many values have nearly all had keys of their own, combining only does the reducers' work twice.
const TRIAL_VALUES = 2 ** 16;
const HOPELESS_KEY_SHARE = 0.9;

function pairSink(writer: ShuffleWriter, check: typeof asPair, beginKey: BeginKey, write: typeof writeValue): Sink {
  const { rows } = writer;
  return (record) => {
    const pair = check(record);
    beginKey(rows, pair[0]);
    write(rows, pair[1]);
    rows.endRow();
    writer.flushIfFull();
  };
}

function sinkFor(output: Part, writer: ShuffleWriter, keys: ShuffleWrite['keys']): Sink {
  if (keys !== 'none') return output.specialized(pairSink)(writer, asPair, BEGIN_KEY[keys], writeValue);
  return (record) => {
    writeRow(writer.rows, record);
    writer.flushIfFull();
  };
}

function* writeCombined(output: Part, combiner: Combiner, writer: ShuffleWriter): Cursor {
  const bypass: { sink?: Sink } = { sink: undefined };
  using combination: Combination = new Combination(output, combiner, (isFull) => {
    const { size, valuesAdded } = combination;
    const endsTrial = valuesAdded >= TRIAL_VALUES && valuesAdded < TRIAL_VALUES + LOOKUP_SIZE;
    const isHopeless = !combiner.create && endsTrial && size > valuesAdded * HOPELESS_KEY_SHARE;
    if (isHopeless) bypass.sink = sinkFor(output, writer, 'equality');
    if (isFull || isHopeless) combination.drain(() => writer);
  });
  yield* combination.addPairs(output, bypass);
  combination.drain(() => writer);
}

/** Ends a map stage's pipeline. */
export function* writeShuffle(output: Part, deliver: (result: TaskResult) => void): Cursor {
  const shuffle = output.task.stage.plan.shuffle!;
  const { combiner, keys } = shuffle.write;
  using writer = new ShuffleWriter(output, shuffle);
  yield* combiner ? writeCombined(output, combiner, writer) : output.open(sinkFor(output, writer, keys), CHUNK);
  deliver({ kind: 'mapOutput', status: writer.finish() });
}
