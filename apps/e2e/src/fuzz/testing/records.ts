import assert from 'node:assert/strict';
import { crc32 } from 'node:zlib';
import { DamagedFrameError, decodeRecords, encodeRecords, FrameSplitter, portableCodec } from '@firesteel/records';
import { mutateBytes, pick, type Random } from './mutate.ts';

const SAMPLES = [
  [1, -1.5, 'latin', 'ünï☃', null, undefined, true, -(2n ** 70n), new Date(0)],
  [[1, 2, 3], [0.5, 1.5, 2.5], ['a', ['b', [[], 'c', 1]]], Buffer.from('bytes'), new Uint8Array(3)],
  [
    { id: 1, tags: new Set(['x']), at: { x: 1 } },
    new Map([['k', { id: 2 }]]),
    /pattern/,
    Temporal.PlainDate.from('2027-01-05'),
  ],
  [Array.from({ length: 3000 }, () => 'ab'), Array.from({ length: 6000 }, () => null)],
].map((records) => ({ records, bytes: encodeRecords(records, portableCodec) }));

/** As an object file is read. */
function decode(random: Random, bytes: Buffer): unknown[] {
  const splitter = new FrameSplitter();
  const cut = random(bytes.length + 1);
  const frames = [bytes.subarray(0, cut), bytes.subarray(cut)].flatMap((piece) => [...splitter.add(piece)]);
  splitter.end();
  return frames.flatMap((frame) => decodeRecords(frame, portableCodec));
}

function refusalOf(run: () => unknown): string | undefined {
  try {
    run();
  } catch (error) {
    if (!(error instanceof DamagedFrameError)) throw error;
    return error.message;
  }
  return undefined;
}

/** Damage never passes for other records. */
export function frames(random: Random) {
  const { records, bytes } = pick(random, SAMPLES);
  const damaged = mutateBytes(random, bytes);
  return refusalOf(() => assert.deepEqual(decode(random, damaged), damaged.length === 0 ? [] : records));
}

/** The checksum is made to match, so the damage reaches the rows. */
export function rows(random: Random) {
  const bytes = mutateBytes(random, pick(random, SAMPLES).bytes, { keepLength: true });
  bytes.writeUInt32LE(crc32(bytes.subarray(8)), 4);
  return refusalOf(() => assert(decode(random, bytes).length <= bytes.length / 8));
}
