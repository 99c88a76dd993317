import { createWriteStream, existsSync, mkdtempSync, realpathSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { formatBytes, redactUrls } from '@firesteel/config';
import { BundleError } from './errors.ts';

export interface FetchOptions {
  /** Where downloads go. */
  downloadFolder: string;
  maxBytes: number;
  signal?: AbortSignal;
}

export interface LocalResource {
  /** The part after `#`, or else the file's name. */
  name: string;
  path: string;
}

/** Finds a path or `file:` URL, or downloads an `http(s):` URL. */
export async function fetchResource(resource: string, options: FetchOptions): Promise<LocalResource> {
  const [, location, alias] = /^(.*?)(?:#([^#/]+))?$/s.exec(resource)!;
  const url = /^\w+:/.test(location) ? URL.parse(location) : null;
  if (url && !['file:', 'http:', 'https:'].includes(url.protocol)) {
    throw new BundleError(`Cannot fetch ${shown(url)}: only paths and file:, http: and https: URLs are known`);
  }
  const isRemote = url !== null && url.protocol !== 'file:';
  const path = isRemote ? await download(url, options) : url ? fileURLToPath(url) : resolve(location);
  if (!existsSync(path)) throw new BundleError(`${path} does not exist`);
  if (alias === '.' || alias === '..') throw new BundleError(`${basename(path)} cannot be given the name ${alias}`);
  return { name: alias ?? basename(path), path: realpathSync(path) };
}

/** A signed URL has its secret in the query. */
function shown(url: URL): string {
  return redactUrls(url.href.replace(/[?#].*/, ''));
}

async function download(url: URL, { downloadFolder, maxBytes, signal }: FetchOptions): Promise<string> {
  try {
    // fetch refuses a URL with a password in it.
    const bare = Object.assign(new URL(url), { username: '', password: '' });
    const credentials = Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString('base64');
    const response = await fetch(bare, {
      signal,
      headers: url.username ? { authorization: `Basic ${credentials}` } : {},
    });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    const name = basename(decodeURIComponent(url.pathname)) || 'download';
    const file = join(mkdtempSync(join(downloadFolder, 'download-')), name);
    await pipeline(new ByteBudget(maxBytes, 'it').spend(response.body ?? []), createWriteStream(file));
    return file;
  } catch (error) {
    const { message } = ((error as Error).cause ?? error) as Error;
    throw new BundleError(`Cannot fetch ${shown(url)}: ${message}`);
  }
}

/** Stops a download or an unpacking that grows past `spark.bundle.maxSize`. */
export class ByteBudget {
  readonly #maxBytes: number;
  readonly #subject: string;
  #spentBytes = 0;

  constructor(maxBytes: number, subject: string) {
    this.#maxBytes = maxBytes;
    this.#subject = subject;
  }

  charge(bytes: number): void {
    this.#spentBytes += bytes;
    if (this.#spentBytes <= this.#maxBytes) return;
    throw new BundleError(`${this.#subject} is larger than spark.bundle.maxSize, ${formatBytes(this.#maxBytes)}`);
  }

  async *spend(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      this.charge(chunk.length);
      yield chunk;
    }
  }
}
