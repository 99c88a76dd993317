import { constants, cpSync, mkdtempDisposableSync } from 'node:fs';
import { join } from 'node:path';
import { BundleError } from './errors.ts';
import { extract } from './extract.ts';
import { DEFAULT_MAX_BYTES, type SideFiles } from './options.ts';
import { fetchResource, type FetchOptions, type LocalResource } from './resources.ts';

export async function fetchAll(
  sideFiles: SideFiles,
  options: FetchOptions,
): Promise<(LocalResource & { kind: 'files' | 'archives' })[]> {
  const byName = new Map<string, LocalResource & { kind: 'files' | 'archives' }>();
  for (const kind of ['files', 'archives'] as const) {
    for (const resource of sideFiles[kind] ?? []) {
      const { name, path } = await fetchResource(resource, options);
      const first = byName.getOrInsert(name, { kind, name, path });
      if (first.path === path) continue;
      throw new BundleError(`${first.path} and ${path} would both be named ${name}. Add #OTHER_NAME to one of them`);
    }
  }
  return [...byName.values()];
}

/** Copies a file or folder, sharing its blocks where the file system can. */
export function copy(from: string, to: string): void {
  cpSync(from, to, { recursive: true, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE });
}

/** Copies `--files` into a folder and unpacks `--archives` there. Returns the names that it made. */
export async function placeFiles(sideFiles: SideFiles, folder: string, signal?: AbortSignal): Promise<string[]> {
  const { maxBytes = DEFAULT_MAX_BYTES } = sideFiles;
  using downloads = mkdtempDisposableSync(join(folder, '.download-'));
  const all = await fetchAll(sideFiles, { downloadFolder: downloads.path, maxBytes, signal });
  for (const { kind, name, path } of all) {
    if (kind === 'files') copy(path, join(folder, name));
    else await extract(path, join(folder, name), maxBytes);
  }
  return all.map(({ name }) => name);
}
