import { collectGarbage } from '../task/heap.ts';

const MOST_SPENT_BYTES = 4 * 1024 * 1024;

let spentBytes = 0;

/**
 * Moving blocks leaves many dead buffers and few objects, so V8 would let the buffers pile up and then run a full
 * collection. A minor one frees them for much less.
 */
export function noteSpentBuffer(bytes: Uint8Array): void {
  if ((spentBytes += bytes.length) < MOST_SPENT_BYTES) return;
  spentBytes = 0;
  collectGarbage('minor');
}
