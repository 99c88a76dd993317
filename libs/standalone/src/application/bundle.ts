import { existsSync, mkdtempDisposableSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundleOptions, createBundle, type Bundle } from '@firesteel/bundle';
import type { Conf } from '@firesteel/config';

/** A larger file beside the code is taken for the job's input, which this driver has where it is. */
const MAX_ASSET_BYTES = 16 * 1024 * 1024;

/** The user's program, if Node was started on one. It may leave making the context to another module. */
function mainFile(): string | undefined {
  const [, given = ''] = process.argv;
  const file = existsSync(given) ? realpathSync(given) : '';
  return /\.[cm]?[jt]s$/.test(file) && !file.includes('/node_modules/') ? file : undefined;
}

/** What the executors of this process's application need. Without a job file that is only what the settings name. */
export async function bundleApplication(conf: Conf, jobFile: string | undefined): Promise<Bundle> {
  if (jobFile === undefined) {
    using folder = mkdtempDisposableSync(join(tmpdir(), 'firesteel-shell-'));
    const empty = join(folder.path, 'shell.js');
    writeFileSync(empty, '');
    return await bundleFiles(conf, empty, undefined);
  }
  return bundleFiles(conf, jobFile, mainFile());
}

function bundleFiles(conf: Conf, jobFile: string, mainFile: string | undefined): Promise<Bundle> {
  return createBundle({
    ...bundleOptions(conf),
    jobFile,
    mainFile,
    moduleFolders: conf.get('spark.jars'),
    modulesFirst: conf.get('spark.driver.userClassPathFirst'),
    maxAssetBytes: MAX_ASSET_BYTES,
  });
}
