import { hostname } from 'node:os';
import type { ExternalManager, ExternalContext } from '../keeper/external-manager.ts';
import { addressTowards } from '../keeper/route.ts';
import { insideAllocation } from './allocation.ts';
import { slurm } from './commands.ts';
import { startJobs } from './jobs.ts';
import { startSteps } from './steps.ts';

/** Runs each executor as a batch job, or as a step of the allocation that the driver is in. */
export async function startSlurm(context: ExternalContext): Promise<ExternalManager> {
  const config = await slurm('scontrol', ['show', 'config']);
  // A login node's own name often belongs to its public address, which the other nodes cannot reach.
  const [, name, address] = /^SlurmctldHost\[0\]\s*=\s*([^\s(]+)(?:\((.+)\))?/m.exec(config) ?? [];
  const { variables } = await context.listen(await addressTowards(address ?? name ?? hostname()));
  // Where Slurm does not count memory, nodes often declare 1 MB, and any request for more is refused.
  const countsMemory = /^SelectTypeParameters\s*=.*MEMORY/m.test(config);
  const size = ['--nodes=1', '--ntasks=1', `--cpus-per-task=${context.cores}`];
  if (countsMemory) size.push(`--mem=${context.memoryMiB}M`);
  return (insideAllocation(context.conf) ? startSteps : startJobs)(context, size, variables);
}
