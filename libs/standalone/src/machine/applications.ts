import type { Conf } from '@firesteel/config';
import { memoryPerCore, type Application, type Executor, type Worker } from './cluster.ts';
import type { ApplicationSpec, EventOf, ExecutorKey, MasterEffect, MasterEvent } from './events.ts';
import { ExecutorPlacement, type Claim } from './executor-placement.ts';

const SHUN_MS = 60_000;

/** The part of the master machine that keeps applications and their executors. */
export class Applications {
  /** In order of arrival. */
  readonly byId = new Map<string, Application>();
  readonly #conf: Conf;
  readonly #emit: (effect: MasterEffect) => void;

  constructor(conf: Conf, emit: (effect: MasterEffect) => void) {
    this.#conf = conf;
    this.#emit = emit;
  }

  register({ application: spec, wantedCores, nextExecutorId = 0 }: EventOf<'applicationRegistered'>): void {
    const application = this.add(spec);
    application.nextExecutorId = Math.max(application.nextExecutorId, nextExecutorId);
    Object.assign(application, { connected: true, wantedCores, lastSent: undefined });
  }

  adoptExecutors(worker: Worker, executors: EventOf<'workerRegistered'>['executors'], isRecovering: boolean): void {
    for (const { appId, executorId, ...state } of executors) {
      const application = this.byId.get(appId);
      if (application) application.nextExecutorId = Math.max(application.nextExecutorId, Number(executorId) + 1);
      // Outside a recovery the driver has been told that this executor is lost.
      if (!application || !isRecovering) {
        this.#emit({ type: 'killExecutor', workerId: worker.spec.id, appId, executorId });
        continue;
      }
      application.losses = application.losses.filter((loss) => loss.executorId !== executorId);
      worker.executors.add(
        application.executors.getOrInsert(executorId, { id: executorId, application, worker, ...state }),
      );
    }
  }

  add(spec: ApplicationSpec): Application {
    const counters = { wantedCores: 0, nextExecutorId: 0, failuresInARow: 0 };
    return this.byId.getOrInsert(spec.id, {
      spec,
      connected: false,
      ...counters,
      executors: new Map(),
      shunnedUntil: new Map(),
      losses: [],
    });
  }

  handle(event: Extract<MasterEvent, { appId: string }>, now: number): void {
    const application = this.byId.get(event.appId);
    if (!application) return;
    if (event.type === 'applicationLeft') return this.remove(application);
    if (event.type !== 'executorRunning' && event.type !== 'executorExited') application.lastSent = undefined;
    if (event.type === 'coresWanted') return void (application.wantedCores = event.cores);

    const executor = application.executors.get(event.executorId);
    if (!executor) return;
    if (event.type === 'executorShrunk') return this.#shrink(executor, event.cores);
    if (event.type === 'executorExited') return this.#noteExit(executor, event, now);
    if (event.type === 'executorReleased') return this.#killExecutor(executor);
    executor.running = true;
    application.failuresInARow = 0;
  }

  #shrink(executor: Executor, cores: number): void {
    if (cores >= executor.cores) return;
    executor.cores = cores;
    executor.memoryBytes = executor.application.spec.executorMemoryBytes ?? cores * memoryPerCore(executor.worker);
    this.#emit({ type: 'resizeExecutor', ...addressOf(executor), cores, memoryBytes: executor.memoryBytes });
  }

  #noteExit(executor: Executor, { exitCode, reason }: EventOf<'executorExited'>, now: number): void {
    const { application } = executor;
    this.#forgetExecutor(executor, { reason, exited: true });
    if (exitCode === 0 && executor.running) return;
    const failures = ++application.failuresInARow;
    if (failures < this.#conf.get('spark.deploy.maxExecutorRetries')) return;
    const runsElsewhere = application.executors.values().some(({ running }) => running);
    if (runsElsewhere) application.shunnedUntil.set(executor.worker, now + SHUN_MS);
    else this.remove(application, `${failures} executors in a row failed. The last one: ${reason}`);
  }

  passTime(now: number): void {
    for (const { shunnedUntil } of this.byId.values()) {
      for (const [worker, until] of shunnedUntil) if (now >= until) shunnedUntil.delete(worker);
    }
  }

  loseExecutors(worker: Worker, why: string): void {
    for (const executor of worker.executors)
      this.#forgetExecutor(executor, { reason: `Its worker ${worker.spec.id} was lost: ${why}`, exited: false });
  }

  #killExecutor(executor: Executor): void {
    this.#forgetExecutor(executor);
    this.#emit({ type: 'killExecutor', ...addressOf(executor) });
  }

  #forgetExecutor(executor: Executor, loss?: { reason: string; exited: boolean }): void {
    executor.worker.executors.delete(executor);
    executor.application.executors.delete(executor.id);
    if (loss) executor.application.losses.push({ executorId: executor.id, ...loss });
  }

  remove({ spec, executors }: Application, failure?: string): void {
    for (const executor of executors.values()) this.#killExecutor(executor);
    this.byId.delete(spec.id);
    this.#emit({ type: 'applicationRemoved', application: spec, failure });
  }

  placeExecutors(workers: Worker[], claim: Claim | undefined): void {
    if (this.byId.size === 0) return;
    const applications = [...this.byId.values()];
    const placement = new ExecutorPlacement(workers, applications, claim, {
      spreadOut: this.#conf.get('spark.deploy.spreadOut'),
      shareCores: this.#conf.get('spark.deploy.shareCores'),
    });
    for (const application of applications) this.#tellAllocation(application, placement);
    for (const executor of placement.changed) {
      const type = placement.added.has(executor) ? 'launchExecutor' : 'resizeExecutor';
      this.#emit({ type, ...addressOf(executor), cores: executor.cores, memoryBytes: executor.memoryBytes });
    }
  }

  #tellAllocation(application: Application, placement: ExecutorPlacement): void {
    const executors = Array.from(application.executors.values(), (executor) => {
      const { id: executorId, cores, memoryBytes, worker } = executor;
      const { id: workerId, host, rack } = worker.spec;
      const coresToGiveBack = worker.draining ? cores : (placement.coresToGiveBack.get(executor) ?? 0);
      return { executorId, workerId, host, rack, cores, memoryBytes, coresToGiveBack, draining: worker.draining };
    });
    const waitingReason = placement.waitingReason(application);
    application.waitingReason = waitingReason;
    const text = JSON.stringify([executors, waitingReason]);
    if (text === application.lastSent && application.losses.length === 0) return;
    application.lastSent = text;
    const allocation = { executors, losses: application.losses.splice(0), waitingReason };
    this.#emit({ type: 'allocationChanged', appId: application.spec.id, allocation });
  }
}

function addressOf({ id, application, worker }: Executor): ExecutorKey & { workerId: string } {
  return { workerId: worker.spec.id, appId: application.spec.id, executorId: id };
}
