import type * as zlib from 'node:zlib';

/** Node's ZIP API. Its warning about being experimental is spent here, since a user can do nothing about it. */
export function zipApi(): Pick<typeof zlib, 'createZipArchive' | 'ZipEntry' | 'ZipFile'> {
  const api = process.getBuiltinModule('node:zlib');
  const emitWarning: unknown = Reflect.get(process, 'emitWarning');
  process.emitWarning = () => {};
  try {
    // Node warns once, at the first call of any of its functions.
    api.getMaxZipContentSize();
  } finally {
    Object.assign(process, { emitWarning });
  }
  return api;
}
