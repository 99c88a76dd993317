import type {
  OutputSpec,
  SaveCsvOptions,
  SaveJsonOptions,
  SaveOptions,
  SaveParquetOptions,
  SaveTextOptions,
} from '@firesteel/storage';
import type { ActionOptions } from '../engine.ts';
import type { FrameFormat } from '../operator.ts';
import { save } from '../save.ts';
import { ApproximateMethods } from './approximate-methods.ts';

/**
 * A collection of records in partitions, computed when an action asks for it. Its methods are in the classes that it
 * extends, one for each kind; this one adds saving. A save is all or nothing, and refuses an existing target unless
 * `mode` is `'overwrite'`.
 */
export class RDD<T> extends ApproximateMethods<T> {
  /**
   * Saves each record as a line, in a folder with a file for each partition.
   * @example await lines.saveAsTextFile('out', 'gzip');
   */
  saveAsTextFile(
    path: string,
    options?: 'gzip' | 'zstd' | (SaveTextOptions & ActionOptions),
    more?: ActionOptions,
  ): Promise<void> {
    const own = typeof options === 'string' ? { compression: options } : options;
    return this.#save('saveAsTextFile', 'text', path, { ...own, ...more });
  }

  /**
   * Saves the records as JSON Lines.
   * @example await hits.saveAsJsonFile('out', { compression: 'zstd' });
   */
  saveAsJsonFile(path: string, options?: SaveJsonOptions & ActionOptions): Promise<void> {
    return this.#save('saveAsJsonFile', 'json', path, options);
  }

  /**
   * Saves objects as CSV, with a header in each file.
   * @example await totals.saveAsCsvFile('out', { columns: ['region', 'total'] });
   */
  saveAsCsvFile(path: string, options?: SaveCsvOptions & ActionOptions): Promise<void> {
    return this.#save('saveAsCsvFile', 'csv', path, options);
  }

  /**
   * Saves objects as Parquet.
   * @example await hits.saveAsParquetFile('s3://bucket/hits', { partitionBy: 'day', mode: 'overwrite' });
   */
  saveAsParquetFile(path: string, options?: SaveParquetOptions & ActionOptions): Promise<void> {
    return this.#save('saveAsParquetFile', 'parquet', path, options);
  }

  /**
   * Saves the records in Firesteel's own format, for `sc.objectFile`. Of a class, only the name is saved.
   * @example await groups.saveAsObjectFile('groups');
   */
  saveAsObjectFile(path: string, options?: SaveOptions & ActionOptions): Promise<void> {
    return this.#save('saveAsObjectFile', 'bytes', path, options, 'portable');
  }

  #save(
    method: string,
    format: OutputSpec['format'],
    path: string,
    { signal, ...options }: ActionOptions = {},
    frames?: FrameFormat,
  ): Promise<void> {
    const { conf } = this.context.engine;
    return this.act(method, { signal }, (action) => save(action, this.node, { format, path, options }, conf, frames));
  }
}
