import { execFileSync } from 'node:child_process';
import { globSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Settings } from './measure.ts';

const ROOT = resolve(import.meta.dirname, '../../../..');
const program = (name: string): string => join(import.meta.dirname, 'programs', name);

/** Spark at its fastest, which is not its smallest. */
const SPARK_CONF = [
  'spark.serializer=org.apache.spark.serializer.KryoSerializer',
  'spark.kryo.referenceTracking=false',
  'spark.ui.enabled=false',
  'spark.ui.showConsoleProgress=false',
];

function sparkHome(): string {
  const home = process.env.SPARK_HOME ?? globSync(join(ROOT, '.tools/spark/lib/python*/site-packages/pyspark'))[0];
  if (!home) throw new Error('Set SPARK_HOME to a Spark 4 installation, or leave scala out of --engines');
  return home;
}

function scala({ master, cache }: Settings): string[] {
  const [jar, logging] = ['bench.jar', 'log4j2.properties'].map((name) => join(cache, name));
  const compiler = ['-cp', join(sparkHome(), 'jars/*'), 'scala.tools.nsc.Main', '-usejavacp'];
  execFileSync('java', [...compiler, '-d', jar, ...globSync(program('*.scala'))], { stdio: 'inherit' });
  writeFileSync(logging, 'rootLogger.level = off\n');
  const jvmOptions = `-XX:+UseParallelGC -Xms4g -Dlog4j2.configurationFile=${pathToFileURL(logging).href}`;
  const flags = {
    '--master': master,
    '--driver-memory': '4g',
    '--driver-java-options': jvmOptions,
    '--class': 'Bench',
  };
  return [
    join(sparkHome(), 'bin/spark-submit'),
    ...Object.entries(flags).flat(),
    ...SPARK_CONF.flatMap((setting) => ['--conf', setting]),
    jar,
  ];
}

const byHand = (name: string) => (): string[] => [process.execPath, '--max-old-space-size=12000', program(name)];

/** Each gives the command that a workload's arguments are added to. */
export const engines: Record<string, (settings: Settings) => string[]> = {
  scala,
  firesteel: ({ master }) => [
    process.execPath,
    join(ROOT, 'apps/cli/bin/firesteel.js'),
    'submit',
    `--master=${master}`,
    program('firesteel.ts'),
  ],
  loop: byHand('loop.ts'),
  piscina: byHand('piscina.ts'),
};
