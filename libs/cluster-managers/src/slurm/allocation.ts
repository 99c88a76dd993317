import type { Conf, Settings } from '@firesteel/config';
import { LEAST_OVERHEAD_MIB } from '../keeper/executors.ts';

/** The driver runs in the allocation too, and its memory counts. */
const EXECUTOR_SHARE_OF_MEMORY = 0.75;

export function insideAllocation(conf: Conf, env: NodeJS.ProcessEnv = process.env): boolean {
  return env.SLURM_JOB_ID !== undefined && conf.get('spark.slurm.useAllocation');
}

/** The cores that the allocation has on each node, from a text such as `72(x2),36`. */
export function coresByNode(env: NodeJS.ProcessEnv = process.env): number[] {
  return Array.from((env.SLURM_JOB_CPUS_PER_NODE ?? '1').matchAll(/(\d+)(?:\(x(\d+)\))?/g)).flatMap(
    ([, cores, nodes = '1']) => new Array<number>(Number(nodes)).fill(Number(cores)),
  );
}

/** Defaults under which executors fill the allocation that the driver is in. */
export function allocationDefaults(conf: Conf, env: NodeJS.ProcessEnv = process.env): Settings {
  if (!insideAllocation(conf, env)) return {};
  const nodes = coresByNode(env);
  const wanted = conf.getText('spark.executor.instances') ? conf.get('spark.executor.instances') : nodes.length;
  const evenShare = Math.floor(Math.min(...nodes) / Math.ceil(wanted / nodes.length));
  const cores = conf.get('spark.executor.cores') ?? Math.max(evenShare, 1);
  const fitting = nodes.map((nodeCores) => Math.floor(nodeCores / cores));
  const count = Math.max(
    fitting.reduce((sum, each) => sum + each),
    1,
  );
  const shareMiB = Number(env.SLURM_MEM_PER_CPU) * cores || Number(env.SLURM_MEM_PER_NODE) / Math.max(...fitting, 1);
  const memoryMiB = Math.floor(Math.min(shareMiB * EXECUTOR_SHARE_OF_MEMORY, shareMiB - LEAST_OVERHEAD_MIB));
  return {
    'spark.executor.cores': cores,
    'spark.executor.memory': memoryMiB > 0 ? `${memoryMiB}m` : undefined,
    [conf.get('spark.dynamicAllocation.enabled') ? 'spark.dynamicAllocation.maxExecutors' : 'spark.executor.instances']:
      count,
  };
}
