import type { Partitioner, Recipe, ShuffleWrite } from '@firesteel/rdd';
import {
  Allocation,
  beginSortKey,
  compareSortKeys,
  describeValue,
  hashWords,
  partitionOfHash,
  RecordError,
  ROW_HASH,
  RowReader,
  RowWriter,
  type RowBatch,
} from '@firesteel/records';
import type { Part } from '../task/part.ts';

/** Writes the reducer of each row of a batch to `reducers`. */
export type Placement = (batch: RowBatch, reducers: Int32Array) => void;

function byHash(count: number): Placement {
  return ({ page: { words }, end }, reducers) => {
    for (let row = 0, i = 0; row < end; row += words[row])
      reducers[i++] = partitionOfHash(words[row + ROW_HASH], count);
  };
}

/** Starts where a hash of the partition says, so that a second attempt deals the same records alike. */
function roundRobin(count: number, partition: number): Placement {
  let next = partitionOfHash(hashWords(Int32Array.of(partition), 0, 1, 1), count);
  return (batch, reducers) => {
    for (let i = 0; i < batch.count; i++) reducers[i] = next = next + 1 === count ? 0 : next + 1;
  };
}

/** A stage's tasks share their bounds, as there may be more of those than of a task's rows. */
const boundsByRecipe = new WeakMap<Recipe, unknown[]>();
const rangesByRecipe = new WeakMap<Recipe, Placement>();

export function boundsOf(part: Part, recipe: Recipe): readonly unknown[] {
  return boundsByRecipe.getOrInsertComputed(recipe, () => part.cook(recipe));
}

function byRange(part: Part, recipe: Recipe, ascending: boolean): Placement {
  using memory = new Allocation();
  const writer = new RowWriter(memory, part.task.shapes);
  const boundRows = boundsOf(part, recipe).map((bound) => {
    const row = writer.length;
    beginSortKey(writer, bound, ascending);
    return row;
  });
  const bounds = writer.words.slice(0, writer.length);
  return ({ page: { words }, end }, reducers) => {
    for (let row = 0, i = 0; row < end; row += words[row]) {
      let low = 0;
      for (let high = boundRows.length; low < high;) {
        const middle = (low + high) >>> 1;
        if (compareSortKeys(bounds, boundRows[middle], words, row) < 0) low = middle + 1;
        else high = middle;
      }
      reducers[i++] = low;
    }
  };
}

function byPartitioner(partitioner: Partitioner, count: number, reader: RowReader): Placement {
  return (batch, reducers) => {
    reader.open(batch);
    for (let row = 0, i = 0; row < batch.end; row += reader.words[row]) {
      const key = reader.key(row);
      const reducer = partitioner.getPartition(key as never);
      if (!Number.isInteger(reducer) || reducer < 0 || reducer >= count) {
        const expected = `a whole number from 0 to ${count - 1}`;
        throw new RecordError(
          `The partitioner gave ${describeValue(reducer)} for the key ${describeValue(key)}, not ${expected}`,
        );
      }
      reducers[i++] = reducer;
    }
  };
}

export function placementFor(part: Part, { placement, keys }: ShuffleWrite, count: number): Placement {
  switch (placement.kind) {
    case 'hash':
      return byHash(count);
    case 'roundRobin':
      return roundRobin(count, part.partition);
    case 'custom':
      return byPartitioner(part.cook(placement.partitioner), count, new RowReader(part.task.shapes));
    case 'range':
      return rangesByRecipe.getOrInsertComputed(placement.bounds, (bounds) =>
        byRange(part, bounds, keys === 'ascending'),
      );
  }
}
