import type { ExternalContext } from '../keeper/external-manager.ts';

/** A JVM that only waits needs little, but Spark refuses less than 450 MiB. */
const JVM_HEAP_MIB = 512;
const JVM_OVERHEAD_MIB = 384;

/** The settings of the Spark application that holds the slots. */
export function launcherSettings(
  { conf, appName, cores, memoryMiB, maxExecutors }: ExternalContext,
  onYarn: boolean,
): Record<string, string> {
  const yarn = Object.entries(conf.withPrefix('spark.yarn.')).map(([name, value]) => [`spark.yarn.${name}`, value]);
  const queue = conf.get('spark.yarn.queue');
  const settings = {
    'spark.app.name': appName,
    // It would serve without a token, and show nothing but jobs that never end.
    'spark.ui.enabled': false,
    'spark.ui.showConsoleProgress': false,
    'spark.log.level': 'WARN',
    // A standalone worker reserves only the heap, and YARN ends a container whose processes outgrow both parts.
    'spark.executor.memory': `${onYarn ? JVM_HEAP_MIB : Math.max(memoryMiB, JVM_HEAP_MIB)}m`,
    ...(onYarn && { 'spark.executor.memoryOverhead': `${memoryMiB + JVM_OVERHEAD_MIB}m`, ...Object.fromEntries(yarn) }),
    ...(onYarn && queue && { 'spark.yarn.queue': queue }),
    // Spark then holds as many executors as there are jobs.
    'spark.dynamicAllocation.enabled': true,
    'spark.dynamicAllocation.shuffleTracking.enabled': true,
    'spark.dynamicAllocation.executorAllocationRatio': 1,
    'spark.dynamicAllocation.executorIdleTimeout': '10s',
    'spark.dynamicAllocation.minExecutors': 0,
    'spark.dynamicAllocation.initialExecutors': 0,
    'spark.dynamicAllocation.maxExecutors': Math.min(maxExecutors, 2 ** 31 - 1),
    'spark.executor.instances': conf.get('spark.dynamicAllocation.enabled') ? 0 : maxExecutors,
    'spark.scheduler.minRegisteredResourcesRatio': 0,
    ...conf.withPrefix('spark.apacheSpark.conf.'),
    // One task fills a Spark executor, and never runs twice.
    'spark.executor.cores': cores,
    'spark.task.cpus': cores,
    'spark.task.maxFailures': 1,
    'spark.speculation': false,
    'spark.excludeOnFailure.enabled': false,
    'spark.task.reaper.enabled': false,
  };
  return Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, String(value)]));
}
