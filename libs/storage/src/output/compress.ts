import { once } from 'node:events';
import type { ByteSink } from '../file-systems/file-system.ts';

export const COMPRESSED_EXTENSIONS = { gzip: '.gz', zstd: '.zst' };

export function compressingSink(sink: ByteSink, codec: keyof typeof COMPRESSED_EXTENSIONS): ByteSink {
  const { createGzip, createZstdCompress, constants } = process.getBuiltinModule('node:zlib');
  // Without its optional checksum, damage to a zstd file can go unnoticed.
  const compressor =
    codec === 'gzip' ? createGzip() : createZstdCompress({ params: { [constants.ZSTD_c_checksumFlag]: 1 } });
  async function pump(): Promise<void> {
    for await (const chunk of compressor) {
      sink.write(chunk);
      await sink.drain();
    }
  }
  const pumped = pump();
  // A failure surfaces in `drain` or `finish`.
  pumped.catch(() => {});
  return {
    write: (data) => void compressor.write(data),
    drain() {
      if (compressor.destroyed) return pumped;
      return compressor.writableNeedDrain
        ? once(compressor, 'drain').then(
            () => {},
            () => pumped,
          )
        : undefined;
    },
    async finish() {
      compressor.end();
      await pumped;
      return sink.finish();
    },
    abort() {
      compressor.destroy();
      return sink.abort();
    },
  };
}
