/** Turns encoded rows into records. Like every function given to `specialized`, a scan uses only its parameters. */
import { RowReader } from '@firesteel/records';
import { isBatch, type Cursor, type Rows, type Sink } from '../task/cursor.ts';
import type { Part } from '../task/part.ts';

/** Emits `count` rows from `row`, and returns where the next one starts. */
export type Scan<State> = (reader: RowReader, row: number, count: number, next: Sink, state: State) => number;

function scanRecords(reader: RowReader, row: number, count: number, next: Sink): number {
  for (const { words } = reader; count > 0; count--, row += words[row]) next(reader.record(row));
  return row;
}

function scanPairs(reader: RowReader, row: number, count: number, next: Sink): number {
  for (const { words } = reader; count > 0; count--, row += words[row]) next([reader.key(row), reader.value(row)]);
  return row;
}

export function* emitRows<State>(
  part: Part,
  rows: Rows,
  next: Sink,
  chunk: number,
  scan: Scan<State>,
  state: State,
): Cursor {
  const ownScan = part.specialized(scan);
  const reader = new RowReader(part.task.shapes);
  for (const item of rows) {
    if (!isBatch(item)) {
      yield item;
      continue;
    }
    reader.open(item);
    for (let row = item.start, left = item.count; left > 0; left -= chunk) {
      row = ownScan(reader, row, Math.min(chunk, left), next, state);
      yield;
    }
  }
}

export function emitRecords(part: Part, rows: Rows, next: Sink, chunk: number): Cursor {
  return emitRows(part, rows, next, chunk, scanRecords, undefined);
}

export function emitPairs(part: Part, rows: Rows, next: Sink, chunk: number): Cursor {
  return emitRows(part, rows, next, chunk, scanPairs, undefined);
}
