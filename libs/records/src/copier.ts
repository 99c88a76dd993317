import { Allocation, Page } from './memory.ts';
import { RowReader } from './row-reader.ts';
import { RowWriter } from './row-writer.ts';
import { Shapes, type RecordCodec } from './shapes.ts';
import { writeRow } from './write-value.ts';

/** Whether a row keeps all of a value: no part is reached in two ways, and each property is just a name and a value. */
function fitsRow(root: unknown): boolean {
  const seen = new Set<object>();
  const queue = [root];
  for (const value of queue) {
    if (typeof value === 'function') return false;
    if (typeof value !== 'object' || value === null) continue;
    if (seen.has(value) || !Object.isExtensible(value)) return false;
    seen.add(value);
    if (value instanceof Map || value instanceof Set) for (const entry of value) queue.push(entry);
    if (ArrayBuffer.isView(value)) {
      queue.push(value.buffer);
      continue;
    }
    for (const key of Reflect.ownKeys(value)) {
      const { enumerable, writable, value: part } = Object.getOwnPropertyDescriptor(value, key)!;
      if (typeof key === 'symbol' || !writable || !(enumerable || (key === 'length' && Array.isArray(value))))
        return false;
      queue.push(part);
    }
  }
  return true;
}

/** Gives a function that makes a fresh copy of the value, as it is now, at each call. */
export function copierOf<T>(value: T, codec: RecordCodec): () => T {
  if (Object(value) !== value) return () => value;
  if (!fitsRow(value)) {
    const bytes = codec.serialize(value);
    return () => codec.deserialize(bytes.slice()) as T;
  }
  using memory = new Allocation();
  const writer = new RowWriter(memory, new Shapes(codec));
  writeRow(writer, value);
  const page = new Page(writer.length);
  page.words.set(writer.words.subarray(0, writer.length));
  const reader = new RowReader(writer.shapes);
  reader.open({ ...writer.batch(), page });
  return () => reader.record(0) as T;
}
