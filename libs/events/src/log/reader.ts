import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { ListenerEvent } from '../events.ts';
import type { EventLog, EventLogFile } from './files.ts';
import { decodeEvent } from './spark-events.ts';

const MAX_LINE_BYTES = 64 * 1024 * 1024;
const CHUNK_BYTES = 1024 * 1024;
const NEWLINE = 0x0a;

export interface Damage {
  /** The first fault, with its file and line. */
  message: string;
  count: number;
}

export interface ReadOptions {
  /** Reads only lines whose first 60 bytes match. The others are not checked. */
  only?: RegExp;
  /** Asked after each piece of a file. */
  isDone?: () => boolean;
}

/**
 * Gives the events of a log to `take`, and reports what could not be read. A damaged line costs only itself, and a
 * damaged file only its rest. The last line of a log in progress may be incomplete.
 */
export async function readEventLog(
  log: EventLog,
  take: (event: ListenerEvent) => void,
  { only, isDone }: ReadOptions = {},
): Promise<Damage | undefined> {
  let damage: Damage | undefined;
  const report = (message: string): void => {
    (damage ??= { message, count: 0 }).count++;
  };
  if (log.fault) report(log.fault);

  for (const file of log.files) {
    const name = basename(file.path);
    let lineNumber = 0;
    const readLine = (line: Buffer, mayBeCut = false): void => {
      lineNumber++;
      if (line.length === 0 || only?.test(line.toString('latin1', 0, 60)) === false) return;
      try {
        const event = decodeEvent(line.toString());
        if (event) take(event);
      } catch (error) {
        // The parser's own message quotes the line, and any file in the folder can be taken for a log.
        const fault = error instanceof SyntaxError ? 'it is not JSON' : (error as Error).message;
        if (!mayBeCut) report(`${name}, line ${lineNumber}: ${fault}`);
      }
    };
    const lines = new LineSplitter(readLine);
    try {
      await readBytes(file, (chunk) => lines.push(chunk), isDone);
      if (isDone?.()) break;
      readLine(lines.rest(), log.inProgress && file === log.files.at(-1));
    } catch (error) {
      report(`${name}, line ${lineNumber + 1}: ${(error as Error).message}`);
    }
  }
  return damage;
}

async function readBytes(
  { path, size }: EventLogFile,
  take: (chunk: Buffer) => void,
  isDone?: () => boolean,
): Promise<void> {
  const codec = /\.(zstd|lz4|lzf|snappy)(\.inprogress|\.compact)?$/.exec(path)?.[1];
  if (codec && codec !== 'zstd') throw new Error(`${codec} is not supported; event logs are plain or zstd`);
  const zlib = process.getBuiltinModule('node:zlib');
  const file = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  // Node drops the chunk in which it meets damage, so a chunk is a small part of the file.
  const chunkSize = Math.min(Math.max(Math.floor(size / 4), zlib.constants.Z_MIN_CHUNK), CHUNK_BYTES);
  // With this flush mode, a frame that is cut short gives what it has.
  const options = { chunkSize, finishFlush: zlib.constants.ZSTD_e_flush };
  const sink = new Writable({
    highWaterMark: 2 * CHUNK_BYTES,
    write(chunk: Buffer, _encoding, next) {
      // Taken a moment later, so that the next chunk is decompressed meanwhile.
      Promise.resolve(chunk)
        .then(take)
        .then(() => next(isDone?.() ? new Error('read enough') : null), next);
    },
  });
  const reading = codec ? pipeline(file, zlib.createZstdDecompress(options), sink) : pipeline(file, sink);
  await reading.catch((error: unknown) => {
    if (!isDone?.()) throw error;
  });
}

class LineSplitter {
  readonly #take: (line: Buffer) => void;
  #pieces: Buffer[] = [];
  #bytes = 0;

  constructor(take: (line: Buffer) => void) {
    this.#take = take;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const piece = chunk.subarray(start, end);
      this.#take(this.#bytes === 0 ? piece : Buffer.concat([this.rest(), piece]));
      start = end + 1;
    }
    if (start < chunk.length) this.#pieces.push(chunk.subarray(start));
    this.#bytes += chunk.length - start;
    if (this.#bytes > MAX_LINE_BYTES) throw new Error('the line is longer than 64 MiB');
  }

  /** Takes out what follows the last line end. */
  rest(): Buffer {
    const rest = Buffer.concat(this.#pieces);
    this.#pieces = [];
    this.#bytes = 0;
    return rest;
  }
}
