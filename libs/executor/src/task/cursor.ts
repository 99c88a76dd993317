/** The shape of a pipeline: sources push records through sinks, one chunk for each step of a cursor. */
import type { RowBatch } from '@firesteel/records';

export type Sink = (record: unknown) => void;

/** A promise that the task must await before its next step. If it rejects, the cursor is closed and the task fails. */
export type Pause = Promise<unknown> | undefined;

/**
 * Computes a partition, a step at a time. Nothing is pushed after the last yield. Opened with a chunk of `ONE`, a step
 * pushes at most one record, and none if it yields a promise, so the reader sees each record before the next is made.
 */
export type Cursor = Generator<Pause, void, void>;

export const ONE = 1;
export const CHUNK = 1024;

/** Encoded rows, with the pauses of whatever makes them. A batch is valid until the next item is asked for. */
export type Rows = Iterable<RowBatch | Pause>;

export function isBatch(item: RowBatch | Pause): item is RowBatch {
  return item !== undefined && !(item instanceof Promise);
}

export function* drain(rows: Rows, consume: (batch: RowBatch) => void): Cursor {
  for (const item of rows) {
    if (isBatch(item)) consume(item);
    yield isBatch(item) ? undefined : item;
  }
}

/** Waits inside a cursor: `const value = yield* awaited(promise)`. */
export function* awaited<T>(promise: PromiseLike<T>): Generator<Pause, T, void> {
  let result!: T;
  yield Promise.resolve(promise).then((value) => (result = value));
  return result;
}

/** Receives the records of a cursor that was opened with a chunk of `ONE`. */
export class Handoff {
  isFull = false;
  #record: unknown;

  readonly put: Sink = (record) => {
    this.#record = record;
    this.isFull = true;
  };

  take(): unknown {
    this.isFull = false;
    return this.#record;
  }
}
