import { RpcError } from './errors.ts';

/** What each side sends first. An HTTP request differs from it by the second byte. */
export const MAGIC: Buffer = Buffer.from('FSTLRPC1');

export const FrameKind = {
  greeting: 1,
  call: 2,
  send: 3,
  reply: 4,
  error: 5,
  cancel: 6,
  item: 7,
  end: 8,
  credit: 9,
  ping: 10,
  pong: 11,
} as const;
export type FrameKind = (typeof FrameKind)[keyof typeof FrameKind];

export interface Frame {
  kind: number;
  /** The call that the frame belongs to. */
  id: number;
  payload: Buffer;
}

/** The payload's length (4 bytes), the kind (1) and the id (6), little-endian. */
export const HEADER_BYTES = 11;

export function encodeHeader(kind: FrameKind, id: number, payloadBytes: number): Buffer {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt32LE(payloadBytes, 0);
  header.writeUInt8(kind, 4);
  header.writeUIntLE(id, 5, 6);
  return header;
}

/** Cuts a connection's bytes into frames. It holds only bytes that have arrived, whatever length a header claims. */
export class FrameDecoder {
  maxPayloadBytes: number;
  #chunks: Buffer[] = [];
  #bufferedBytes = 0;
  #matchedMagicBytes = 0;
  #header: Buffer | undefined;

  constructor(maxPayloadBytes: number) {
    this.maxPayloadBytes = maxPayloadBytes;
  }

  push(chunk: Buffer): void {
    const magic = MAGIC.subarray(this.#matchedMagicBytes, this.#matchedMagicBytes + chunk.length);
    if (!magic.equals(chunk.subarray(0, magic.length))) throw new RpcError('not-rpc', 'it speaks another protocol');
    this.#matchedMagicBytes += magic.length;
    this.#chunks.push(chunk.subarray(magic.length));
    this.#bufferedBytes += chunk.length - magic.length;
  }

  /** The next whole frame, if it has arrived. */
  next(): Frame | undefined {
    const header = (this.#header ??= this.#take(HEADER_BYTES));
    if (!header) return undefined;
    const length = header.readUInt32LE(0);
    if (length > this.maxPayloadBytes) {
      throw new RpcError('too-large', `a message of ${length} bytes is over the limit of ${this.maxPayloadBytes}`);
    }
    const payload = this.#take(length);
    if (!payload) return undefined;
    this.#header = undefined;
    return { kind: header.readUInt8(4), id: header.readUIntLE(5, 6), payload };
  }

  #take(length: number): Buffer | undefined {
    if (this.#bufferedBytes < length) return undefined;
    const all = this.#chunks.length === 1 ? this.#chunks[0] : Buffer.concat(this.#chunks, this.#bufferedBytes);
    this.#bufferedBytes -= length;
    this.#chunks = this.#bufferedBytes > 0 ? [all.subarray(length)] : [];
    return all.subarray(0, length);
  }
}
