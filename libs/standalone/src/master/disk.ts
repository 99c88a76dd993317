import { statfsSync } from 'node:fs';
import { formatBytes } from '@firesteel/config';
import { RpcError } from '@firesteel/rpc';

const SQLITE_FULL = 13;

/** Keeps a reserve on the state folder's disk, so that what has been accepted can still be recorded. */
export class DiskGuard {
  readonly #folder: string;
  readonly #reserveBytes: number;

  constructor(folder: string, reserveBytes: number) {
    this.#folder = folder;
    this.#reserveBytes = reserveBytes;
  }

  get freeBytes(): number {
    const { bavail, bsize } = statfsSync(this.#folder);
    return bavail * bsize;
  }

  get shortage(): string | undefined {
    const { freeBytes } = this;
    if (freeBytes >= this.#reserveBytes) return undefined;
    const reserve = formatBytes(this.#reserveBytes);
    return `The master's disk has ${formatBytes(freeBytes)} free, less than spark.deploy.minFreeDiskSpace (${reserve})`;
  }

  requireRoom(): void {
    const { shortage } = this;
    if (shortage) throw new RpcError('disk-full', shortage);
  }

  /** Passes chunks on for as long as there is room for them. */
  async *whileRoom(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      this.requireRoom();
      yield chunk;
    }
  }
}

/** The error to report for a failed write: `disk-full`, if that is why. */
export function writeFailure(error: unknown): unknown {
  const { code, errcode } = error as { code?: string; errcode?: number };
  const isFull = code === 'ENOSPC' || code === 'EDQUOT' || errcode === SQLITE_FULL;
  return isFull ? new RpcError('disk-full', "The master's disk is full", { cause: error }) : error;
}
