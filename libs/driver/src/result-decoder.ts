import { getHeapStatistics } from 'node:v8';
import { recordCodec } from '@firesteel/closures';
import { HeapWatch } from '@firesteel/executor';
import { decodeRecords, RecordError } from '@firesteel/records';

/** The part of V8's heap limit that is for new objects, at its largest. */
const YOUNG_BYTES = 96 * 2 ** 20;
/** V8 ends the process when an array grows much past this. */
const MOST_RECORDS = 100_000_000;
/** A small result is not to blame for a full heap. */
const UNCHECKED_BYTES = 2 ** 20;
/** An array that grows is copied into one that is half as long again. */
const GROWTH_BYTES_PER_RECORD = 12;

const { heap_size_limit: heapBytes } = getHeapStatistics();
const oldBytes = Math.max(heapBytes - YOUNG_BYTES, heapBytes / 4);

function refuse(problem: string, remedy = ''): never {
  throw new RecordError(`${problem}. Save the records, take fewer, or read them with toLocalIterator${remedy}`);
}

/** Decodes the results of one action, and fails it before they exhaust the driver's heap. */
export class ResultDecoder {
  readonly #heap = new HeapWatch(oldBytes);
  #bytes = 0;

  decode(result: Uint8Array, records: unknown[]): void {
    this.#bytes += result.length;
    decodeRecords(result, recordCodec, records, () => {
      if (this.#bytes < UNCHECKED_BYTES) return;
      if (records.length > MOST_RECORDS) refuse(`One array cannot hold more than ${MOST_RECORDS} records`);
      if (!this.#heap.isExhausted(records.length * GROWTH_BYTES_PER_RECORD)) return;
      refuse(
        `The results fill the driver's heap of ${Math.round(oldBytes / 2 ** 20)} MiB after ${records.length} records`,
        '; or raise the heap with --driver-memory, or with node --max-old-space-size',
      );
    });
  }
}
