import { addAbortListener } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import type { Conf } from '@firesteel/config';
import { RpcError, type Peer } from '@firesteel/rpc';
import type { ByteRange } from '../shuffle/map-file.ts';
import type { BlockProtocol, Chunk, Piece } from './protocol.ts';

export type BlockPeer = Pick<Peer<BlockProtocol>, 'stream' | 'send' | 'close' | 'closed'>;

/** Where fetched bytes go. */
export interface Landing {
  /** Gives the position of this much free room. */
  reserve(bytes: number): number;
  writeAt(bytes: Uint8Array, position: number): void;
}

/** Where a piece has landed, or why it has not. */
export type Outcome = ByteRange | string;

interface Holder {
  connect(signal: AbortSignal): Promise<BlockPeer>;
  connection?: Promise<BlockPeer>;
  removal: AbortController;
}

/** Whether another try may go better. */
const TRANSIENT_CODES = new Set(['unreachable', 'not-rpc', 'disconnected', 'queue-full']);

/** Adds each piece's outcome as soon as it is whole, so that a retry asks only for the rest. */
async function land(chunks: AsyncIterable<Chunk>, landing: Landing, outcomes: Outcome[]): Promise<void> {
  let underway: Outcome[] = [];
  let [position, end] = [0, 0];
  for await (const { begun, bytes, checksum } of chunks) {
    if (crc32(bytes) !== checksum) throw new RpcError('disconnected', 'The bytes were damaged on the way');
    if (begun.length > 0) {
      end = position = landing.reserve(begun.reduce<number>((sum, size) => sum + (Number(size) || 0), 0));
      underway = begun.map((size): Outcome => (typeof size === 'string' ? size : [end, (end += size)]));
    }
    landing.writeAt(bytes, position);
    position += bytes.length;
    for (const outcome of underway.splice(0, underway.length - Number(position < end))) outcomes.push(outcome);
  }
}

/** Fetches blocks over one connection to each of their holders, with checksums and retries. */
export class BlockClient {
  readonly #conf: Conf;
  readonly #holders = new Map<string, Holder>();

  constructor(conf: Conf) {
    this.#conf = conf;
  }

  add(holderId: string, connect: Holder['connect']): void {
    this.#holders.set(holderId, { connect, removal: new AbortController() });
  }

  /** Fetches from it end at once, and are not tried again. */
  remove(holderId: string): void {
    const holder = this.#holders.get(holderId);
    this.#holders.delete(holderId);
    holder?.removal.abort();
    holder?.connection?.then((peer) => peer.close()).catch(() => {});
  }

  /** Gives an outcome for each piece. It rejects only if `signal` aborts or the landing fails. */
  async fetch(holderId: string, pieces: readonly Piece[], landing: Landing, signal?: AbortSignal): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    const giveUp = (why: string): Outcome[] => pieces.map((_, index) => outcomes[index] ?? why);
    const holder = this.#holders.get(holderId);
    for (let retries = 0; holder && !holder.removal.signal.aborted; retries++) {
      try {
        const peer = await unlessAborted(this.#connection(holder), signal);
        await land(peer.stream('readPieces', pieces.slice(outcomes.length), { signal }), landing, outcomes);
        return giveUp('The answer ended early');
      } catch (error) {
        signal?.throwIfAborted();
        if (holder.removal.signal.aborted) break;
        if (!(error instanceof RpcError)) throw error;
        if (!TRANSIENT_CODES.has(error.code) || retries >= this.#conf.get('spark.shuffle.io.maxRetries'))
          return giveUp(error.message);
      }
      const interruption = AbortSignal.any([holder.removal.signal, ...(signal ? [signal] : [])]);
      await sleep(this.#conf.get('spark.shuffle.io.retryWait'), undefined, { signal: interruption }).catch(() =>
        signal?.throwIfAborted(),
      );
    }
    return giveUp('The executor was lost');
  }

  /** Moves a block that has no other reader into memory. */
  async take(holderId: string, name: string): Promise<Buffer> {
    let block = Buffer.alloc(0);
    const [outcome] = await this.fetch(holderId, [{ name }], {
      reserve: (bytes) => ((block = Buffer.allocUnsafeSlow(bytes)), 0),
      writeAt: (bytes, position) => block.set(bytes, position),
    });
    this.#holders
      .get(holderId)
      ?.connection?.then((peer) => peer.send('discard', name))
      .catch(() => {});
    if (typeof outcome === 'string') throw new Error(outcome);
    return block;
  }

  #connection(holder: Holder): Promise<BlockPeer> {
    if (holder.connection) return holder.connection;
    const forget = (): void => void (holder.connection = undefined);
    holder.connection = holder.connect(holder.removal.signal);
    holder.connection.then((peer) => peer.closed).then(forget, forget);
    return holder.connection;
  }
}

/** A connection is shared, so a task that is cancelled only stops waiting for it. */
async function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  const aborted = Promise.withResolvers<never>();
  using _listener = addAbortListener(signal, () => aborted.reject(signal.reason));
  return await Promise.race([promise, aborted.promise]);
}
