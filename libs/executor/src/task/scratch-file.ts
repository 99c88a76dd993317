import { closeSync, openSync, readSync, unlinkSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import type { ReadAt } from '@firesteel/records';

export class ScratchError extends Error {
  override name = 'ScratchError';
}

function explained<T>(path: string, write: () => T): T {
  try {
    return write();
  } catch (cause) {
    if (!['ENOSPC', 'EDQUOT'].includes((cause as NodeJS.ErrnoException).code ?? '')) throw cause;
    const advice = 'Free some space, or point spark.local.dir at a larger disk';
    throw new ScratchError(`The disk of the scratch folder ${dirname(path)} is full. ${advice}`, { cause });
  }
}

/** An open file in the executor's folder. */
export class ScratchFile implements Disposable {
  /** Bytes appended. */
  size = 0;
  readonly #path: string;
  readonly #fd: number;

  private constructor(path: string, fd: number) {
    this.#path = path;
    this.#fd = fd;
  }

  static open(path: string): ScratchFile {
    return new ScratchFile(path, openSync(path, 'r'));
  }

  static create(path: string): ScratchFile {
    return new ScratchFile(
      path,
      explained(path, () => openSync(path, 'w+')),
    );
  }

  /** A file with no name, which vanishes when it is closed, however the process ends. */
  static createUnnamed(path: string): ScratchFile {
    const file = ScratchFile.create(path);
    unlinkSync(path);
    return file;
  }

  readonly readAt: ReadAt = (target, length, position) => {
    let done = 0;
    for (let read = -1; done < length && read !== 0; done += read) {
      read = readSync(this.#fd, target, done, length - done, position + done);
    }
    return done;
  };

  append(bytes: Uint8Array): void {
    this.writeAt(bytes, this.size);
    this.size += bytes.length;
  }

  writeAt(bytes: Uint8Array, position: number): void {
    for (let done = 0; done < bytes.length;) {
      done += explained(this.#path, () => writeSync(this.#fd, bytes, done, bytes.length - done, position + done));
    }
  }

  [Symbol.dispose](): void {
    closeSync(this.#fd);
  }
}
