import type { Conf } from '@firesteel/config';
import type { S3Options } from '../options.ts';
import type { Scheme } from '../paths.ts';
import type { FileSource, FileSystem } from './file-system.ts';
import { localFiles } from './local.ts';

export async function fileSystem(scheme: 'local' | 's3', conf: Conf, s3?: S3Options): Promise<FileSystem> {
  return scheme === 'local' ? localFiles : (await import('./s3.ts')).s3Files(conf, s3);
}

export async function fileSource(scheme: Scheme, conf: Conf, s3?: S3Options): Promise<FileSource> {
  return scheme === 'http' ? (await import('./http.ts')).webFiles(conf) : fileSystem(scheme, conf, s3);
}
