import { readFileSync, statSync } from 'node:fs';
import { readFromBytes, type ReadAt } from '@firesteel/records';
import { ScratchFile } from '../task/scratch-file.ts';
import { MapIndex, type ByteRange } from './map-file.ts';

/** Reading ahead pays if it covers this many reads of the same size. */
const LEAST_READS_AHEAD = 4;
const MOST_INDEX_AHEAD_BYTES = 4096;
const NOTHING = Buffer.alloc(0);

/**
 * Reads a map file for one reducer after another. In a wide shuffle each has a few bytes next to those of the last, so
 * it reads ahead, and most reducers never open the file.
 */
export class MapFileReader {
  readonly #path: string;
  readonly #aheadBytes: number;
  #index: MapIndex | undefined;
  /** Set if the whole file takes less room than reading ahead would. */
  #readCopy: ReadAt | undefined;
  #file: ScratchFile | undefined;
  #ahead = NOTHING;
  #aheadFrom = 0;
  #aheadTo = 0;

  constructor(path: string, aheadBytes: number) {
    this.#path = path;
    this.#aheadBytes = aheadBytes >> 1;
  }

  rangesOf(place: number): readonly ByteRange[] {
    if (!this.#index) {
      const { size } = statSync(this.#path);
      if (size <= this.#aheadBytes) this.#readCopy = readFromBytes(readFileSync(this.#path));
      this.#index = new MapIndex(
        this.#readCopy ?? this.#readFile,
        Math.min(this.#aheadBytes, MOST_INDEX_AHEAD_BYTES, size),
      );
    }
    return this.#index.rangesOf(place);
  }

  readonly #readFile: ReadAt = (target, length, position) =>
    (this.#file ??= ScratchFile.open(this.#path)).readAt(target, length, position);

  readonly readAt: ReadAt = (target, length, position) => {
    if (this.#readCopy) return this.#readCopy(target, length, position);
    if (position < this.#aheadFrom || position + length > this.#aheadTo) {
      if (length * LEAST_READS_AHEAD > this.#aheadBytes) return this.#readFile(target, length, position);
      if (this.#ahead === NOTHING) this.#ahead = Buffer.allocUnsafe(this.#aheadBytes);
      this.#aheadFrom = this.#aheadTo = position;
      this.#aheadTo += this.#readFile(this.#ahead, this.#aheadBytes, position);
    }
    const start = position - this.#aheadFrom;
    return this.#ahead.copy(target, 0, start, Math.min(start + length, this.#aheadTo - this.#aheadFrom));
  };

  /** The next read that needs the file opens it again. */
  close(): void {
    this.#file?.[Symbol.dispose]();
    this.#file = undefined;
  }
}
