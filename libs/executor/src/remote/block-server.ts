import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { ReadAt } from '@firesteel/records';
import { RpcError, type Handlers } from '@firesteel/rpc';
import { MapIndex, type ByteRange } from '../shuffle/map-file.ts';
import { ScratchFile } from '../task/scratch-file.ts';
import type { BlockProtocol, Chunk, Piece } from './protocol.ts';
import { noteSpentBuffer } from './spent-buffers.ts';

const CHUNK_BYTES = 512 * 1024;
const MOST_SPARE_BUFFERS = 8;

interface OpenPiece {
  readAt: ReadAt;
  ranges: ByteRange[];
}

/** Whatever it opens belongs to `resources`. */
type Open = (piece: Piece, resources: DisposableStack) => OpenPiece;

const spareBuffers: Buffer[] = [];

/** A chunk's bytes last until the next one is asked for. */
async function* chunksOf(pieces: readonly Piece[], open: Open): AsyncGenerator<Chunk> {
  const buffer = spareBuffers.pop() ?? Buffer.allocUnsafeSlow(CHUNK_BYTES);
  const begun: Chunk['begun'] = [];
  let filled = 0;
  const take = (): Chunk => {
    const bytes = buffer.subarray(0, filled);
    filled = 0;
    noteSpentBuffer(bytes);
    return { begun: begun.splice(0), bytes, checksum: crc32(bytes) };
  };
  for (const piece of pieces) {
    using resources = new DisposableStack();
    let opened: OpenPiece;
    try {
      opened = open(piece, resources);
    } catch (error) {
      begun.push((error as Error).message);
      continue;
    }
    begun.push(opened.ranges.reduce((sum, [start, end]) => sum + end - start, 0));
    for (const [start, end] of opened.ranges) {
      for (let at = start; at < end;) {
        if (filled === CHUNK_BYTES) yield take();
        const length = Math.min(end - at, CHUNK_BYTES - filled);
        if (opened.readAt(buffer.subarray(filled), length, at) < length)
          throw new RpcError('not-found', `${piece.name} is cut short`);
        filled += length;
        at += length;
      }
    }
    if (begun.length === 0) yield take();
  }
  if (begun.length > 0) yield take();
  if (spareBuffers.length < MOST_SPARE_BUFFERS) spareBuffers.push(buffer);
}

/** Serves the map files, cached blocks and results in an executor's folder, and nothing outside it. */
export function blocksInFolder(folder: string): Handlers<BlockProtocol> {
  const pathOf = (name: string): string => {
    if (!/^\w[\w.]*$/.test(name)) throw new RpcError('invalid', `${JSON.stringify(name)} is not a block's name`);
    return join(folder, name);
  };
  const open: Open = ({ name, place }, resources) => {
    const { readAt } = resources.use(ScratchFile.open(pathOf(name)));
    return {
      readAt,
      ranges: place === undefined ? [[0, statSync(pathOf(name)).size]] : [...new MapIndex(readAt).rangesOf(place)],
    };
  };
  return { readPieces: (pieces) => chunksOf(pieces, open), discard: (name) => rmSync(pathOf(name), { force: true }) };
}

/** Serves what a driver holds for one executor. */
export function blocksInMemory(blocks: Map<string, Buffer>): Handlers<BlockProtocol> {
  const open: Open = ({ name }) => {
    const bytes = blocks.get(name);
    if (!bytes) throw new Error(`There is no block ${name}`);
    return { readAt: (target, length, at) => bytes.copy(target, 0, at, at + length), ranges: [[0, bytes.length]] };
  };
  return { readPieces: (pieces) => chunksOf(pieces, open), discard: (name) => void blocks.delete(name) };
}
