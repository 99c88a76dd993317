/** A refusal to pack or unpack an application. The message names the file or package at fault. */
export class BundleError extends Error {
  override name = 'BundleError';
}
