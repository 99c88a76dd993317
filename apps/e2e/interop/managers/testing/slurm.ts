import { strictEqual } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { statSync, mkdirSync, mkdtempSync, rmSync, writeFileSync, chmodSync } from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { eventually } from '../../../src/managers/testing/application.ts';
import { start } from '../../../testing/processes.ts';
import { freePort } from '../../../testing/spark-cluster.ts';
import { program } from '../../../testing/tools.ts';

/** Starts a real Slurm with one node of 4 cores and 8 GiB, on loopback. Needs root. */
export async function startSlurm() {
  const folder = mkdtempSync(join(tmpdir(), 'firesteel-slurm-'));
  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  const path = (name: string) => join(folder, name);
  // munged insists that everyone can reach its socket.
  chmodSync(folder, 0o755);
  for (const name of ['state', 'spool']) mkdirSync(path(name));
  writeFileSync(path('munge.key'), randomBytes(1024), { mode: 0o400 });
  const [host] = hostname().split('.');
  const [controllerPort, nodePort] = await Promise.all([freePort(), freePort()]);
  writeFileSync(
    path('slurm.conf'),
    `ClusterName=test
SlurmctldHost=${host}(127.0.0.1)
SlurmctldPort=${controllerPort}
SlurmdPort=${nodePort}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=${path('munge.sock')}
StateSaveLocation=${path('state')}
SlurmdSpoolDir=${path('spool')}
SlurmctldPidFile=${path('slurmctld.pid')}
SlurmdPidFile=${path('slurmd.pid')}
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=n1 NodeHostname=${host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=8192
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=short Nodes=ALL MaxTime=30 State=UP
PartitionName=closed Nodes=ALL State=DOWN
`,
  );
  const env = { SLURM_CONF: path('slurm.conf') };
  const run = (command: string, ...args: string[]) =>
    execFileSync(program(command), args, { env: { ...process.env, ...env }, encoding: 'utf8', stdio: 'pipe' }).trim();
  function daemon(name: string, args: string[]) {
    const running = start(program(name), args, { env, cwd: folder });
    return cleanup.adopt(running, async ({ child, ended }) => {
      child.kill();
      await ended;
    });
  }

  const files = { 'key-file': 'munge.key', socket: 'munge.sock', 'pid-file': 'munge.pid', 'seed-file': 'munge.seed' };
  daemon('munged', ['-F', ...Object.entries(files).map(([flag, name]) => `--${flag}=${path(name)}`)]);
  await eventually(() => statSync(path('munge.sock')));
  await daemon('slurmctld', ['-D']).printed(/Running as primary controller/);
  daemon('slurmd', ['-D', '-N', 'n1']);
  await eventually(() => strictEqual(run('sinfo', '--noheader', '--partition=main', '--format=%T'), 'idle'));

  /** One line for each job that is waiting, running or ending. */
  const queue = (format = '%i') => run('squeue', '--noheader', `--format=${format}`).split('\n').filter(Boolean);
  cleanup.defer(async () => {
    run('scancel', '--user=root');
    await eventually(() => strictEqual(queue().length, 0));
  });
  return Object.assign(cleanup.move(), { env, run, queue });
}

export type Slurm = Awaited<ReturnType<typeof startSlurm>>;
