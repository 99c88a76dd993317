import { existsSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { BundleError } from './errors.ts';
import { extract, within } from './extract.ts';
import { readManifest } from './manifest.ts';
import { DEFAULT_MAX_BYTES } from './options.ts';
import { readPackageManifest } from './packages.ts';
import { copy } from './side-files.ts';

export interface UnpackedBundle {
  jobFile: string;
  /** Copies the bundle's `--files` and unpacked `--archives` into a working folder. */
  copyFilesTo: (folder: string) => void;
}

/** Unpacks into a new folder, and refuses a bundle that this machine cannot run. */
export async function unpackBundle(
  archive: string,
  folder: string,
  maxBytes: number = DEFAULT_MAX_BYTES,
): Promise<UnpackedBundle> {
  await extract(archive, folder, maxBytes);
  const bundle = openBundle(folder, basename(archive));
  const archives = join(folder, 'archives');
  if (readManifest(folder) && existsSync(archives)) {
    for (const name of readdirSync(archives))
      await extract(join(archives, name), join(folder, 'files', name), maxBytes);
    rmSync(archives, { recursive: true });
  }
  return bundle;
}

/** A bundle that was unpacked earlier. */
export function openBundle(unpacked: string, name: string = basename(unpacked)): UnpackedBundle {
  const folder = realpathSync(unpacked);
  const manifest = readManifest(folder);
  const files = join(folder, 'files');
  return {
    jobFile: manifest ? within(folder, manifest.jobFile) : mainOfPackage(folder, name),
    copyFilesTo: (to) => {
      if (manifest && existsSync(files)) copy(files, to);
    },
  };
}

/** The job of an archive that `npm pack` or `tar` made. */
function mainOfPackage(folder: string, name: string): string {
  const root = existsSync(join(folder, 'package.json')) ? folder : join(folder, 'package');
  const { main } = readPackageManifest(root);
  if (main === undefined) throw new BundleError(`${name} is neither a bundle nor a package whose "main" names the job`);
  return within(root, main);
}
