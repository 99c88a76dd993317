import { Conf, type Master, type Settings } from '@firesteel/config';
import { allocationDefaults } from '../slurm/allocation.ts';

const EXTERNAL_MASTERS: readonly Master['kind'][] = ['slurm', 'kubernetes', 'apache-spark', 'yarn'];

/** `--total-executor-cores` is how users of a Spark standalone cluster say how many executors they want. */
function withinTotalCores(conf: Conf): Settings {
  const total = conf.get('spark.cores.max');
  if (total === undefined) return {};
  const count = Math.max(Math.floor(total / (conf.get('spark.executor.cores') ?? conf.get('spark.task.cpus'))), 1);
  const isDynamic = conf.get('spark.dynamicAllocation.enabled');
  return { [isDynamic ? 'spark.dynamicAllocation.maxExecutors' : 'spark.executor.instances']: count };
}

/** Fills in the number and size of executors where other settings, or the Slurm allocation, imply them. */
export function withExternalDefaults(master: Master, conf: Conf, env: NodeJS.ProcessEnv = process.env): Conf {
  if (!EXTERNAL_MASTERS.includes(master.kind)) return conf;
  const allocation = master.kind === 'slurm' ? allocationDefaults(conf, env) : {};
  return new Conf(allocation, withinTotalCores(new Conf(allocation, conf.toRecord())), conf.toRecord());
}
