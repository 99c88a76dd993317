import type { Bundle, BundleOptions } from './options.ts';

export { BundleError } from './errors.ts';
export { runtimeMismatch, THIS_RUNTIME, type Runtime } from './manifest.ts';
export { bundleOptions, type Bundle, type BundleOptions, type SideFiles } from './options.ts';
export { packagesIn } from './packages.ts';
export { fetchResource } from './resources.ts';
export { placeFiles } from './side-files.ts';
export { openBundle, unpackBundle, type UnpackedBundle } from './unpack.ts';
export { zipApi } from './zip.ts';

/**
 * Packs a job with the modules and packages that it reaches. The same files give the same digest.
 *
 * @example
 * const { digest, bytes } = await createBundle({ jobFile: 'job.ts', files: ['stop-words.txt'] });
 */
export async function createBundle(options: BundleOptions): Promise<Bundle> {
  return (await import('./create.ts')).createBundle(options);
}
