import { Conf } from '@firesteel/config';
import { expect, test } from 'vitest';
import { launcherSettings } from './settings.ts';

test("YARN gets the queue, the count and room beside the JVM's heap, and none of the job's other settings", () => {
  const conf = new Conf({
    'spark.yarn.queue': 'etl',
    'spark.yarn.tags': 'nightly',
    'spark.apacheSpark.conf.spark.archives': 'runtime.tgz#runtime',
    'spark.apacheSpark.conf.spark.task.maxFailures': '4',
    'spark.executorEnv.KEY': 'hunter2',
    'spark.hadoop.fs.s3a.secret.key': 'hunter2',
  });
  const settings = launcherSettings({ conf, appName: 'a', cores: 2, memoryMiB: 4096, maxExecutors: 3 } as any, true);
  expect(settings).toMatchObject({
    'spark.yarn.queue': 'etl',
    'spark.yarn.tags': 'nightly',
    'spark.archives': 'runtime.tgz#runtime',
    'spark.executor.instances': '3',
    'spark.executor.cores': '2',
    'spark.executor.memory': '512m',
    'spark.executor.memoryOverhead': '4480m',
    'spark.task.maxFailures': '1',
  });
  expect(JSON.stringify(settings)).not.toContain('hunter2');
});
