/**
 * One map task's output. Rows are written in runs, each with a frame for every reducer that got a row:
 *
 *     number of runs, place of the index; the frames; the index: by reducer, then by run, each frame's start and end
 *
 * If few reducers got rows, only those have a place in the index, and the task's status lists them.
 */
import { DamagedFrameError, type ReadAt } from '@firesteel/records';

export const MAP_HEADER_BYTES = 16;

export type ByteRange = [start: number, end: number];

/** `runs` has, for each run, where each reducer's frame starts and where the last ends. */
export function encodeIndex(
  runs: readonly Float64Array[],
  reducers: ArrayLike<number>,
  indexAt: number,
): { header: Uint8Array; index: Uint8Array } {
  const index = new Float64Array(reducers.length * runs.length * 2);
  for (const [run, starts] of runs.entries()) {
    for (let place = 0; place < reducers.length; place++) {
      index[(place * runs.length + run) * 2] = starts[reducers[place]];
      index[(place * runs.length + run) * 2 + 1] = starts[reducers[place] + 1];
    }
  }
  return { header: new Uint8Array(Float64Array.of(runs.length, indexAt).buffer), index: new Uint8Array(index.buffer) };
}

const MAX_INDEX_NUMBERS = 2 ** 25;
const NO_RANGES: readonly ByteRange[] = [];

function damaged(): never {
  throw new DamagedFrameError('its index is damaged');
}

/** Reads up to `most` numbers, of which the first `least` must be there. */
function readNumbers(readAt: ReadAt, least: number, most: number, position: number): Float64Array {
  if (!Number.isInteger(least) || least < 0 || least > MAX_INDEX_NUMBERS) damaged();
  if (!Number.isSafeInteger(position) || position < 0) damaged();
  const numbers = new Float64Array(Math.max(least, most));
  const count = readAt(Buffer.from(numbers.buffer), numbers.byteLength, position) >> 3;
  return count < least ? damaged() : numbers.subarray(0, count);
}

/** Finds where a reducer's frames lie in a map file. It reads `aheadBytes` of the index at once, for those that follow. */
export class MapIndex {
  readonly #readAt: ReadAt;
  readonly #aheadBytes: number;
  #header: Float64Array | undefined;
  #loaded: Float64Array = new Float64Array(0);
  #loadedFrom = 0;

  constructor(readAt: ReadAt, aheadBytes = 0) {
    this.#readAt = readAt;
    this.#aheadBytes = aheadBytes;
  }

  rangesOf(place: number): readonly ByteRange[] {
    const header = (this.#header ??= readNumbers(this.#readAt, 2, 2, 0));
    const count = header[0] * 2;
    const indexAt = header[1];
    if (!(indexAt >= MAP_HEADER_BYTES && count >= 0)) damaged();
    const first = place * count;
    if (!(first >= this.#loadedFrom && first + count <= this.#loadedFrom + this.#loaded.length)) {
      this.#loaded = readNumbers(this.#readAt, count, this.#aheadBytes >> 3, indexAt + first * 8);
      this.#loadedFrom = first;
    }
    let ranges: ByteRange[] | undefined;
    for (let at = first - this.#loadedFrom, left = count; left > 0; left -= 2, at += 2) {
      const start = this.#loaded[at];
      const end = this.#loaded[at + 1];
      // Every frame lies between the header and the index, so zeros from a damaged disk never pass for "no rows".
      if (!(start >= MAP_HEADER_BYTES && start <= end && end <= indexAt && Number.isInteger(start + end))) damaged();
      if (start < end) (ranges ??= []).push([start, end]);
    }
    return ranges ?? NO_RANGES;
  }
}
