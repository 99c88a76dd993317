import { appendFileSync, createReadStream, existsSync, mkdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { formatBytes } from '@firesteel/config';
import { RpcError } from '@firesteel/rpc';
import { folderBytes } from '../retention.ts';
import type { DiskGuard } from './disk.ts';
import { numberOf } from './submission-store.ts';

/** A folder for each submission, named by its number, with the driver's log and its event logs. */
export class LogStore {
  readonly #folder: string;
  readonly #maxLogBytes: number;
  readonly #disk: DiskGuard;

  constructor(folder: string, maxLogBytes: number, disk: DiskGuard) {
    this.#folder = folder;
    this.#maxLogBytes = maxLogBytes;
    this.#disk = disk;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }

  logSize(driverId: string): number {
    return statSync(this.#path(driverId, 'output.log'), { throwIfNoEntry: false })?.size ?? 0;
  }

  /** Takes each byte once, whatever is sent twice. Returns the offset that it wants next. */
  append(driverId: string, offset: number, bytes: Uint8Array): number {
    const size = this.logSize(driverId);
    if (size > this.#maxLogBytes) return Infinity;
    if (offset > size || offset + bytes.length <= size) return size;
    this.#disk.requireRoom();
    const file = this.#path(driverId, 'output.log');
    mkdirSync(dirname(file), { recursive: true });
    appendFileSync(file, bytes.subarray(size - offset, this.#maxLogBytes - offset));
    if (offset + bytes.length <= this.#maxLogBytes) return offset + bytes.length;
    const limit = formatBytes(this.#maxLogBytes);
    appendFileSync(file, `\n[The log is cut at spark.deploy.maxLogSize, ${limit}. The worker has the rest.]\n`);
    return Infinity;
  }

  read(driverId: string, start: number): AsyncIterable<Uint8Array> {
    return createReadStream(this.#path(driverId, 'output.log'), { start });
  }

  async putEventLog(driverId: string, name: string, body: AsyncIterable<Uint8Array>): Promise<void> {
    const file = this.#path(driverId, join('events', name));
    if (!file.startsWith(this.#path(driverId, 'events') + sep))
      throw new RpcError('invalid', `${name} is outside the event logs`);
    const draft = this.#path(driverId, 'events.part');
    mkdirSync(dirname(file), { recursive: true });
    try {
      await writeFile(draft, this.#disk.whileRoom(body));
      renameSync(draft, file);
    } finally {
      rmSync(draft, { force: true });
    }
  }

  eventLogFolder(driverId: string): string | undefined {
    const folder = this.#path(driverId, 'events');
    return existsSync(folder) ? folder : undefined;
  }

  /** Undefined if nothing is stored. */
  bytesOf(driverId: string): number | undefined {
    const folder = this.#path(driverId, '');
    return existsSync(folder) ? folderBytes(folder) : undefined;
  }

  async remove(numbers: number[]): Promise<void> {
    for (const number of numbers) await rm(join(this.#folder, String(number)), { recursive: true, force: true });
  }

  #path(driverId: string, name: string): string {
    return join(this.#folder, String(numberOf(driverId)), name);
  }
}
