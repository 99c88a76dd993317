import { globSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { SparkContext } from 'firesteel';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../../testing/processes.ts';

const END_MARK_BYTES = 20;

test.for([
  { how: 'between two frames', size: (whole: number) => whole - END_MARK_BYTES },
  { how: 'to nothing', size: () => 0 },
])('an object file that was cut $how is an error, never a shorter result', async ({ size }) => {
  await using sc = await SparkContext.create({ master: 'local[1]', conf: { 'spark.ui.enabled': 'false' } });
  const folder = join(temporaryFolder(), 'saved');
  await sc.range(0, 2, 1, 3).saveAsObjectFile(folder);
  expect(await sc.objectFile(folder).collect()).toEqual([0, 1]);
  const file = globSync(join(folder, 'part-*')).sort()[1];
  truncateSync(file, size(statSync(file).size));
  await expect(sc.objectFile(folder).count()).rejects.toThrow(/cut short/);
});
