import { hash } from 'node:crypto';
import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packagesIn } from '@firesteel/bundle';
import { moduleFolders } from '@firesteel/sdk/packages';
import { firesteelHome, type Conf } from '@firesteel/config';

/** A `node_modules` folder with a link to each package of `spark.jars` and `spark.jars.packages`. */
export async function linkedPackages(conf: Conf): Promise<string> {
  const packages = [...packagesIn(await moduleFolders(conf))];
  const modules = join(firesteelHome(), 'packages', hash('sha256', JSON.stringify(packages)), 'node_modules');
  for (const [name, folder] of packages) {
    const link = join(modules, name);
    mkdirSync(dirname(link), { recursive: true, mode: 0o700 });
    try {
      symlinkSync(folder, link);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
  }
  return modules;
}
