import {
  closeSync,
  createReadStream,
  existsSync,
  linkSync,
  mkdirSync,
  openAsBlob,
  openSync,
  realpathSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, resolve, sep } from 'node:path';
import { BundleError } from './errors.ts';
import { ByteBudget } from './resources.ts';
import { zipApi } from './zip.ts';

/** Counts against the size limit, so that a flood of empty entries is refused too. */
export const ENTRY_BYTES = 512;

type Entry = { path: string } & (
  | { kind: 'folder' }
  | { kind: 'file'; mode: number; chunks: AsyncIterable<Uint8Array> }
  | { kind: 'symlink' | 'hardlink'; target: string }
);

async function* tarEntries(file: string): AsyncGenerator<Entry> {
  const { entries } = await import('tar');
  for await (const entry of entries(createReadStream(file, { highWaterMark: 1 << 20 }), { strict: true })) {
    const { type, path, mode = 0, linkpath: target = '' } = entry;
    if (type === 'Directory') yield { kind: 'folder', path };
    else if (type === 'SymbolicLink') yield { kind: 'symlink', path, target };
    else if (type === 'Link') yield { kind: 'hardlink', path, target };
    else if (type.endsWith('File')) yield { kind: 'file', path, mode, chunks: entry.body };
    else throw new Error(`${path} is a ${type}, not a file, folder or link`);
  }
}

async function* zipEntries(file: string): AsyncGenerator<Entry> {
  const zip = await zipApi().ZipFile.open(file);
  using _closing = { [Symbol.dispose]: () => zip.closeSync() };
  for (const path of zip.keys()) {
    const entry = await zip.get(path);
    if (entry.isDirectory) yield { kind: 'folder', path };
    else if (entry.isSymlink) yield { kind: 'symlink', path, target: String(await entry.content({ maxSize: 4096 })) };
    else yield { kind: 'file', path, mode: entry.mode, chunks: entry.contentIterator() };
  }
}

/** The path of `name` in `folder`, which it must not leave. */
export function within(folder: string, name: string): string {
  const path = resolve(folder, name);
  if (!(path + sep).startsWith(folder + sep)) throw new BundleError(`${name} leads outside its folder`);
  return path;
}

/** Unpacks a tar (plain or compressed) or zip archive into a new folder. No entry writes or links outside it. */
export async function extract(archive: string, into: string, maxBytes: number): Promise<void> {
  mkdirSync(into, { recursive: true });
  const folder = realpathSync(into);
  const budget = new ByteBudget(maxBytes, 'its content');
  const targetByLink = new Map<string, string>();
  try {
    const isZip = (await (await openAsBlob(archive)).slice(0, 4).text()) === 'PK\x03\x04';
    for await (const entry of isZip ? zipEntries(archive) : tarEntries(archive)) {
      const path = within(folder, entry.path);
      budget.charge(ENTRY_BYTES);
      mkdirSync(entry.kind === 'folder' ? path : dirname(path), { recursive: true });
      if (entry.kind === 'file') await writeEntry(path, entry.mode, budget.spend(entry.chunks));
      else if (entry.kind === 'hardlink') linkSync(within(folder, entry.target), path);
      else if (entry.kind === 'symlink') targetByLink.set(path, entry.target);
    }
    createLinks(folder, targetByLink);
  } catch (error) {
    throw new BundleError(`Cannot unpack ${basename(archive)}: ${(error as Error).message}`, { cause: error });
  }
}

async function writeEntry(path: string, mode: number, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const descriptor = openSync(path, 'w', mode & 0o100 ? 0o755 : 0o644);
  try {
    for await (const chunk of chunks) writeFileSync(descriptor, chunk);
  } finally {
    closeSync(descriptor);
  }
}

/** Links come last, when every folder exists, so nothing is ever created through one. */
function createLinks(folder: string, targetByLink: ReadonlyMap<string, string>): void {
  for (const [link, target] of targetByLink) symlinkSync(target, link);
  for (const [link, target] of targetByLink) {
    // Only the system's own resolution sees where a chain of links and `..` ends.
    const end = existsSync(link) ? realpathSync.native(link) : undefined;
    const staysInside = ((end ?? resolve(dirname(link), target)) + sep).startsWith(folder + sep);
    if (end === undefined || !staysInside) unlinkSync(link);
    if (!staysInside) throw new Error(`the link ${link.slice(folder.length + 1)} leads outside its folder`);
  }
}
