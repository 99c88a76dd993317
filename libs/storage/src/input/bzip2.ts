// The package's stream decodes all that it is given at once, so its block decoder is driven from here instead.
import bitIterator from 'unbzip2-stream/lib/bit_iterator.js';
import bzip2 from 'unbzip2-stream/lib/bzip2.js';
import { CHUNK_BYTES } from '../file-systems/file-system.ts';

/** More than any one block takes when compressed. */
const LOOKAHEAD_BYTES = 2 * 1024 * 1024;

/** Decodes a block at a time, through any number of joined streams. */
export async function* bunzip(compressed: AsyncIterator<Buffer, void>): AsyncGenerator<Buffer, void> {
  const queue: Buffer[] = [];
  let received = 0;
  async function readAhead(position: number): Promise<boolean> {
    while (received - position < LOOKAHEAD_BYTES) {
      const { value } = await compressed.next();
      if (!value) break;
      queue.push(value);
      received += value.length;
    }
    return received > position;
  }
  await readAhead(0);
  const bits = bitIterator(() => {
    if (queue.length === 0) throw new Error('unexpected end of file');
    return queue.shift()!;
  });

  let block = Buffer.allocUnsafe(CHUNK_BYTES);
  let length = 0;
  function append(byte: number): void {
    if (length === block.length) block = Buffer.concat([block], 2 * length);
    block[length++] = byte;
  }
  do {
    const work = new Int32Array(100_000 * bzip2.header(bits));
    for (let checksum: number | null = 0; checksum !== null; length = 0) {
      await readAhead(bits.bytesRead);
      checksum = bzip2.decompress(bits, append, work, work.length, checksum);
      for (let at = 0; at < length; at += CHUNK_BYTES) yield block.subarray(at, Math.min(at + CHUNK_BYTES, length));
    }
  } while (await readAhead(bits.bytesRead));
}
