import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { EXECUTOR_VARIABLES } from '../executor-program.ts';
import { describeEnd, describeSize, executorCommand, followTail, resourceName } from '../keeper/executors.ts';
import type { ExternalManager, ExternalContext } from '../keeper/external-manager.ts';
import { coresByNode } from './allocation.ts';
import { environmentWithout, EXECUTOR_SCRIPT } from './commands.ts';

/** What the allocation or the driver's own step has set, and `srun` would take as options of ours. */
const INHERITED_OPTIONS = /^SLURM_(CPU_BIND|MEM_BIND|MEM_PER_|NTASKS_PER_|CPUS_PER_TASK|TRES_PER_TASK|DISTRIBUTION)/;
/** Ids from here up belong to the batch script and to the shell of `salloc`, which hold no cores. */
const FIRST_SPECIAL_STEP_ID = 0xffff_fff0;
/** `srun` answers SIGTERM by killing outright, so an executor first gets time to end with its connection. */
const GRACE_MS = 3000;

interface Step {
  srun: ChildProcess;
  closed: Promise<unknown>;
  node: number;
  waiting: boolean;
}

/** Runs each executor as a step of the driver's allocation. */
export function startSteps(
  context: ExternalContext,
  size: string[],
  variables: Record<string, string>,
): ExternalManager {
  const { conf, reports } = context;
  const steps = new Map<string, Step>();
  const allocation = `Slurm job ${process.env.SLURM_JOB_ID}`;
  // A driver that `srun` started holds cores itself. Steps then share them, and Slurm no longer spreads the steps.
  const overlaps = Number(process.env.SLURM_STEP_ID) < FIRST_SPECIAL_STEP_ID;

  function freestNode(): number {
    const free = coresByNode();
    for (const { node } of steps.values()) free[node] -= context.cores;
    return free.indexOf(Math.max(...free));
  }

  async function kill(executorId: string): Promise<void> {
    const step = steps.get(executorId);
    if (step) setTimeout(() => step.srun.kill(), step.waiting ? 0 : GRACE_MS);
  }

  async function launch(executorId: string): Promise<void> {
    const node = freestNode();
    const srun = spawn(
      'srun',
      [
        ...size,
        '--exact',
        '--mpi=none',
        '--input=none',
        '--export=ALL',
        `--job-name=${resourceName(context)}`,
        ...(overlaps ? ['--overlap', `--relative=${node}`] : []),
        ...conf.get('spark.slurm.options'),
        '/bin/sh',
        '-c',
        EXECUTOR_SCRIPT,
        'firesteel',
        ...executorCommand(conf),
      ],
      {
        env: {
          ...environmentWithout(INHERITED_OPTIONS),
          ...variables,
          [EXECUTOR_VARIABLES.id]: executorId,
          [EXECUTOR_VARIABLES.secret]: context.secret,
        },
        stdio: ['ignore', 'pipe', 'pipe'],
      },
    );
    await once(srun, 'spawn');
    const output = followTail(srun.stdout, srun.stderr);
    const closed = once(srun, 'close').then(([code]) => {
      steps.delete(executorId);
      // A waiting `srun` that is ended also says that it cannot create its step.
      if (srun.killed) return;
      const [, refusal] = /^srun: error: Unable to create step.*?: (.*)$/m.exec(output()) ?? [];
      if (refusal) reports.failed(`${allocation} cannot hold an executor of ${describeSize(context)}: ${refusal}`);
      const bySlurm = /\*\*\* STEP .* CANCELLED/.test(output());
      reports.ended(executorId, describeEnd(`Its step of ${allocation}`, code, output()), !bySlurm);
    });
    const step = { srun, closed, node, waiting: false };
    steps.set(executorId, step);
    srun.stderr.on('data', (text: string) => {
      if (/^srun: Step created/m.test(text)) step.waiting = false;
      else if (/^srun: .*step creation/m.test(text)) step.waiting = true;
      else return;
      if (step.waiting) reports.waiting(executorId, `${allocation} has no ${describeSize(context)} free`);
      else reports.running(executorId);
    });
  }

  return {
    launch,
    kill,
    async stop() {
      await Promise.all(steps.keys().map(kill));
      await Promise.all(steps.values().map((step) => step.closed));
    },
  };
}
