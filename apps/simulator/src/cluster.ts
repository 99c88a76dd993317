import { Conf } from '@firesteel/config';
import type { SchedulerEvent } from '@firesteel/dag-scheduler';
import { MasterMachine, type Allocation, type MasterEffect, type MasterEvent } from '@firesteel/standalone';
import type { WorkerSpec } from '@firesteel/standalone';
import type { World } from './world.ts';

const HEARTBEAT_MS = 1000;
const APP_ID = 'app';
const MASTER_CONF = new Conf({ 'spark.worker.timeout': '4s', 'spark.deploy.recoveryTimeout': '3s' });

export interface ClusterShape {
  hosts: number;
  hostsPerRack: number;
  executorsPerHost: number;
  executorCores: number;
}

interface Worker {
  readonly spec: WorkerSpec;
  readonly executorIds: Set<string>;
  readonly toMaster: (deliver: () => void) => void;
}

export const hostName = (index: number): string => `host-${index}`;

/** The real master over simulated workers. It keeps one application in executors, and tells its driver of them. */
export class Cluster {
  /** The executors whose process runs, whatever the master and the driver believe. */
  readonly alive = new Set<string>();
  readonly #world: World;
  readonly #shape: ClusterShape;
  readonly #tellDriver: (event: SchedulerEvent) => void;
  readonly #application;
  readonly #workers = new Map<string, Worker>();
  readonly #driverLink: (deliver: () => void) => void;
  #master = new MasterMachine(MASTER_CONF);
  #knownToDriver = new Set<string>();
  #nextExecutorId = 0;
  #nextWorkerId = 0;

  constructor(world: World, shape: ClusterShape, tellDriver: (event: SchedulerEvent) => void) {
    this.#world = world;
    this.#shape = shape;
    this.#tellDriver = tellDriver;
    this.#driverLink = world.connection();
    this.#application = { id: APP_ID, name: APP_ID, owner: 'user', startedAt: 0, executorCores: shape.executorCores };
    for (let host = 0; host < shape.hosts; host++) {
      this.#startWorker(hostName(host), `rack-${Math.floor(host / shape.hostsPerRack)}`);
    }
    world.after(50, () => this.#registerApplication());
    world.every(HEARTBEAT_MS, () => {
      for (const [workerId, worker] of this.#workers) this.#report(worker, { type: 'workerHeartbeat', workerId });
      this.#step({ type: 'tick' });
    });
  }

  /** Whether the master and the workers hold nothing of the application. */
  get isVacant(): boolean {
    const { applications, workers } = this.#master;
    return applications.size + this.alive.size === 0 && workers.values().every(({ executors }) => executors.size === 0);
  }

  leave(): void {
    this.#driverLink(() => this.#step({ type: 'applicationLeft', appId: APP_ID }));
  }

  crashExecutor(): void {
    const worker = this.#world.pick(this.#workers.values());
    const executorId = this.#world.pick(worker?.executorIds ?? []);
    if (!worker || executorId === undefined) return;
    this.#endExecutor(worker, executorId);
    this.#report(worker, { type: 'executorExited', appId: APP_ID, executorId, exitCode: 137, reason: 'killed' });
  }

  /** The host goes silent, and comes back later with nothing on it. */
  crashHost(): void {
    const worker = this.#world.pick(this.#workers.values());
    if (!worker) return;
    this.#workers.delete(worker.spec.id);
    for (const executorId of worker.executorIds) this.#endExecutor(worker, executorId);
    this.#world.after(this.#world.between(500, 8000), () => this.#startWorker(worker.spec.host, worker.spec.rack));
  }

  /** The master gives up executors that run on, and report, until their worker is back in touch. */
  disconnectWorker(): void {
    const worker = this.#world.pick(this.#workers.values());
    if (worker) this.#report(worker, { type: 'workerDisconnected', workerId: worker.spec.id });
  }

  restartMaster(): void {
    const workers = Array.from(this.#master.workers.values(), ({ spec }) => spec);
    this.#master = new MasterMachine(MASTER_CONF);
    this.#step({ type: 'recovered', workers, drivers: [], applications: [this.#application], nextDriverNumber: 0 });
    this.#registerApplication();
  }

  #registerApplication(): void {
    const { hosts, executorsPerHost, executorCores } = this.#shape;
    const wantedCores = hosts * executorsPerHost * executorCores;
    const application = this.#application;
    this.#driverLink(() =>
      this.#step({ type: 'applicationRegistered', application, wantedCores, nextExecutorId: this.#nextExecutorId }),
    );
  }

  #startWorker(host: string, rack: string | undefined): void {
    const cores = this.#shape.executorsPerHost * this.#shape.executorCores;
    const spec = { id: `worker-${this.#nextWorkerId++}`, host, rack, cores, memoryBytes: cores * 2 ** 30 };
    const worker = { spec, executorIds: new Set<string>(), toMaster: this.#world.connection() };
    this.#workers.set(spec.id, worker);
    this.#register(worker);
  }

  #register(worker: Worker): void {
    const cores = this.#shape.executorCores;
    const size = { cores, memoryBytes: cores * 0.75 * 2 ** 30, running: true };
    const executors = Array.from(worker.executorIds, (executorId) => ({ appId: APP_ID, executorId, ...size }));
    this.#report(worker, { type: 'workerRegistered', worker: worker.spec, driverIds: [], executors });
  }

  /** What is on its way when the master restarts is lost with the connection. */
  #report(worker: Worker, event: MasterEvent): void {
    const master = this.#master;
    worker.toMaster(() => master === this.#master && this.#step(event));
  }

  #endExecutor(worker: Worker, executorId: string): void {
    worker.executorIds.delete(executorId);
    this.alive.delete(executorId);
  }

  #step(event: MasterEvent): void {
    for (const effect of this.#master.step(event, this.#world.now)) this.#perform(effect);
  }

  #perform(effect: MasterEffect): void {
    if (effect.type === 'allocationChanged') return this.#driverLink(() => this.#adopt(effect.allocation));
    const worker = 'workerId' in effect ? this.#workers.get(effect.workerId) : undefined;
    if (!worker) return;
    if (effect.type === 'reregister') this.#register(worker);
    if (effect.type === 'killExecutor') this.#endExecutor(worker, effect.executorId);
    if (effect.type === 'launchExecutor') {
      worker.executorIds.add(effect.executorId);
      this.alive.add(effect.executorId);
      this.#report(worker, { ...effect, type: 'executorRunning' });
    }
  }

  #adopt({ executors }: Allocation): void {
    const granted = new Set(executors.map(({ executorId }) => executorId));
    for (const executorId of this.#knownToDriver.difference(granted)) {
      this.#tellDriver({ type: 'executorLost', executorId, reason: 'lost', causedByApp: this.#world.chance(0.3) });
    }
    for (const { executorId, host, rack, cores } of executors) {
      if (!this.#knownToDriver.has(executorId))
        this.#tellDriver({ type: 'executorAdded', executorId, host, rack, cores });
      this.#nextExecutorId = Math.max(this.#nextExecutorId, Number(executorId) + 1);
    }
    this.#knownToDriver = granted;
  }
}
