import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, mkdirSync, readdirSync, renameSync, rmSync, statSync, utimesSync } from 'node:fs';
import { open, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { formatBytes, type Conf } from '@firesteel/config';
import { RpcError, type Upload } from '@firesteel/rpc';
import { total } from '../machine/cluster.ts';
import { UPLOAD_SCHEME } from '../protocols.ts';
import { surplus, type Kept } from '../retention.ts';
import { writeFailure, type DiskGuard } from './disk.ts';

/** How long after its upload a bundle is safe without a submission that names it. */
const GRACE_MS = 10 * 60_000;

/** Uploaded bundles, each in a file named by its digest. */
export class BundleStore {
  readonly #folder: string;
  readonly #conf: Conf;
  readonly #disk: DiskGuard;
  readonly #digestsInUse: () => Set<string | undefined>;
  readonly #keptByDigest = new Map<string, Kept>();

  constructor(folder: string, conf: Conf, disk: DiskGuard, digestsInUse: () => Set<string | undefined>) {
    this.#folder = folder;
    this.#conf = conf;
    this.#disk = disk;
    this.#digestsInUse = digestsInUse;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const name of readdirSync(folder)) {
      const { mtimeMs: usedAt, size: bytes } = statSync(join(folder, name));
      if (name.endsWith('.part')) rmSync(join(folder, name));
      else this.#keptByDigest.set(name, { name, usedAt, bytes });
    }
  }

  get bytes(): number {
    return total(this.#keptByDigest.values(), ({ bytes }) => bytes);
  }

  /** Whether the bundle is here. Asking counts as a use. */
  touch(digest: string): boolean {
    const kept = this.#keptByDigest.get(digest);
    if (!kept) return false;
    kept.usedAt = Date.now();
    utimesSync(join(this.#folder, digest), new Date(), new Date());
    return true;
  }

  require(digest: string): void {
    if (!this.touch(digest))
      throw new RpcError('invalid', `The bundle ${digest} has not been uploaded, or has expired`);
  }

  read(digest: string): AsyncIterable<Uint8Array> {
    this.require(digest);
    return createReadStream(join(this.#folder, digest), { highWaterMark: 256 * 1024 });
  }

  async add(body: AsyncIterable<Uint8Array>): Promise<Upload> {
    const maxBytes = this.#conf.get('spark.bundle.maxSize');
    const draft = join(this.#folder, `${randomUUID()}.part`);
    const hash = createHash('sha256');
    let bytes = 0;
    async function* measured(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
      for await (const chunk of chunks) {
        bytes += chunk.length;
        if (bytes > maxBytes) {
          throw new RpcError(
            'too-large',
            `The upload is larger than the master's spark.bundle.maxSize, ${formatBytes(maxBytes)}`,
          );
        }
        hash.update(chunk);
        yield chunk;
      }
    }
    try {
      await writeFile(draft, measured(this.#disk.whileRoom(body)), { mode: 0o600, flush: true });
      if (bytes === 0) throw new RpcError('invalid', 'The upload is empty');
      const digest = hash.digest('hex');
      if (!this.touch(digest)) this.#keep(draft, digest, bytes);
      await using folder = await open(this.#folder);
      await folder.sync();
      return { appResource: UPLOAD_SCHEME + digest };
    } catch (error) {
      throw writeFailure(error);
    } finally {
      rmSync(draft, { force: true });
    }
  }

  /** Removes what is past its time, and what must go to leave room for `neededBytes` more. */
  sweep(neededBytes = 0): void {
    const now = Date.now();
    const inUse = this.#digestsInUse();
    const retentionMs = this.#conf.get('spark.deploy.bundleRetention');
    const kept = Array.from(this.#keptByDigest.values(), (each) => ({
      ...each,
      inUse: inUse.has(each.name) || now - each.usedAt < Math.min(GRACE_MS, retentionMs),
    }));
    for (const { name } of surplus(
      kept,
      now - retentionMs,
      this.#conf.get('spark.deploy.maxBundleStoreSize') - neededBytes,
    )) {
      this.#keptByDigest.delete(name);
      rmSync(join(this.#folder, name), { force: true });
    }
  }

  #keep(draft: string, digest: string, bytes: number): void {
    const capacity = this.#conf.get('spark.deploy.maxBundleStoreSize');
    if (this.bytes + bytes > capacity) this.sweep(bytes);
    if (this.bytes + bytes > capacity) {
      throw new RpcError('disk-full', `Bundles in use fill spark.deploy.maxBundleStoreSize, ${formatBytes(capacity)}`);
    }
    renameSync(draft, join(this.#folder, digest));
    this.#keptByDigest.set(digest, { name: digest, usedAt: Date.now(), bytes });
  }
}
