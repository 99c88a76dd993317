import { ConfigError, type Conf } from '@firesteel/config';
import { planSlotMemory } from '@firesteel/executor/remote';
import { bundleApplication } from '@firesteel/standalone';
import { EXECUTOR_VARIABLES } from './executor-program.ts';
import type { ExecutorSize } from './executor-protocol.ts';
import type { ExecutorLauncher, LauncherListener, StartLauncher } from './launcher.ts';
import type { ClusterManager, ManagerContext, ManagerListener } from './manager.ts';

const GIB = 2 ** 30;
const PAUSE_PER_FAILURE_MS = 250;
const LONGEST_PAUSE_MS = 10_000;
const TICKS_PER_TIMEOUT = 10;

export interface Fleet extends ExecutorSize {
  /** How many to keep, or under dynamic allocation the most. */
  executors: number;
}

/** The executors that the settings ask a launcher for. */
export function configuredFleet(conf: Conf): Fleet {
  const cores = conf.get('spark.executor.cores') ?? conf.get('spark.task.cpus');
  const executors = conf.get('spark.dynamicAllocation.enabled')
    ? (conf.get('spark.dynamicAllocation.maxExecutors') ?? Infinity)
    : conf.get('spark.executor.instances');
  return { cores, memoryBytes: conf.get('spark.executor.memory') ?? cores * GIB, executors };
}

/** Turns a launcher into a manager: counts its executors, replaces lost ones, and gives up when none can start. */
export class KeepRunning implements ClusterManager, LauncherListener {
  readonly executorCores: number;
  readonly #context: ManagerContext;
  readonly #listener: ManagerListener;
  readonly #fleet: Fleet;
  /** Whether each has reached the driver. */
  readonly #hasJoined = new Map<string, boolean>();
  #launcher!: ExecutorLauncher;
  #bundle: Promise<Buffer> | undefined;
  #target = 0;
  #nextId = 0;
  #failuresInARow = 0;
  #waitingReason: string | undefined;
  #pause: NodeJS.Timeout | undefined;
  #deadline: NodeJS.Timeout | undefined;
  #isOver = false;

  private constructor(context: ManagerContext, fleet: Fleet) {
    this.executorCores = fleet.cores;
    this.#context = context;
    this.#listener = context.listener;
    this.#fleet = fleet;
  }

  static async start(context: ManagerContext, fleet: Fleet, startLauncher: StartLauncher): Promise<KeepRunning> {
    const { conf, appName, secret } = context;
    const { cores, memoryBytes, executors: maxExecutors } = fleet;
    const taskCores = conf.get('spark.task.cpus');
    if (taskCores > cores) throw new ConfigError(`spark.task.cpus is ${taskCores}, but an executor has ${cores}`);
    planSlotMemory(memoryBytes, Math.floor(cores / taskCores));

    const manager = new KeepRunning(context, fleet);
    manager.#launcher = await startLauncher({
      conf,
      appName,
      secret,
      cores,
      memoryBytes,
      maxExecutors,
      listener: manager,
      async listen(defaultHost) {
        const address = await context.listen(defaultHost);
        const variables: Record<string, string> = { [EXECUTOR_VARIABLES.driver]: `${address.host}:${address.port}` };
        if (conf.get('spark.network.crypto.enabled')) variables[EXECUTOR_VARIABLES.encrypt] = 'true';
        return { address, variables };
      },
    });
    return manager;
  }

  get appId(): string {
    return this.#launcher.appId;
  }

  bundle(): Promise<Buffer> {
    const { conf, jobFile } = this.#context;
    return (this.#bundle ??= bundleApplication(conf, jobFile).then(({ bytes }) => bytes));
  }

  want(cores: number): void {
    const isDynamic = this.#context.conf.get('spark.dynamicAllocation.enabled');
    this.#target = Math.min(isDynamic ? Math.ceil(cores / this.executorCores) : Infinity, this.#fleet.executors);
    this.#reconcile();
  }

  joined(executorId: string): void {
    if (!this.#hasJoined.has(executorId)) return;
    this.#hasJoined.set(executorId, true);
    this.#failuresInARow = 0;
    this.#waitingReason = undefined;
    this.#reconcile();
  }

  disconnected(executorId: string): number | undefined {
    return this.#launcher.disconnected?.(executorId);
  }

  release(executorId: string): void {
    if (!this.#hasJoined.delete(executorId)) return;
    // Its connection is closed too, which ends it if this fails.
    this.#launcher.kill(executorId).catch(() => {});
    this.#reconcile();
  }

  executorEnded(executorId: string, reason: string, causedByApp: boolean): void {
    const hadJoined = this.#hasJoined.get(executorId);
    if (this.#isOver || !this.#hasJoined.delete(executorId)) return;
    this.#listener.executorEnded(executorId, reason, causedByApp);
    if (!hadJoined) this.#failedToStart(reason);
    this.#reconcile();
  }

  waiting(reason: string | undefined): void {
    if (reason !== this.#waitingReason) this.#listener.waiting((this.#waitingReason = reason));
  }

  failed(error: Error): void {
    if (this.#isOver) return;
    this.#end();
    this.#listener.failed(error);
  }

  stop(): Promise<void> {
    this.#end();
    return this.#launcher.stop();
  }

  stopNow(): void {
    this.#end();
    this.#launcher.stopNow();
  }

  #end(): void {
    this.#isOver = true;
    clearTimeout(this.#pause);
    clearInterval(this.#deadline);
  }

  get #hasRunningExecutor(): boolean {
    return this.#hasJoined.values().some(Boolean);
  }

  #failedToStart(reason: string): void {
    const failures = ++this.#failuresInARow;
    const limit = this.#context.conf.get('spark.executor.maxNumFailures') ?? Math.max(3, 2 * this.#target);
    if (failures >= limit && !this.#hasRunningExecutor)
      return this.failed(new Error(`${failures} executors in a row failed to start. The last one: ${reason}`));
    this.waiting(`The last one failed to start: ${reason}`);
    const resume = (): void => {
      this.#pause = undefined;
      this.#reconcile();
    };
    this.#pause ??= setTimeout(resume, Math.min(failures * PAUSE_PER_FAILURE_MS, LONGEST_PAUSE_MS)).unref();
  }

  #reconcile(): void {
    if (this.#isOver) return;
    while (!this.#pause && this.#hasJoined.size < this.#target) this.#launch(String(this.#nextId++));
    const unmet = [...this.#hasJoined].findLast(([, hasJoined]) => !hasJoined)?.[0];
    if (this.#hasJoined.size > this.#target && unmet !== undefined) {
      queueMicrotask(() => this.#listener.executorEnded(unmet, 'It was no longer needed', false));
      return this.release(unmet);
    }

    const timeoutMs = this.#context.conf.get('spark.executor.startTimeout');
    if (this.#target === 0 || timeoutMs === 0 || this.#hasRunningExecutor) {
      clearInterval(this.#deadline);
      this.#deadline = undefined;
      return;
    }
    // Counting ticks keeps a driver that was busy, and could admit nobody, from blaming the cluster.
    let ticks = 0;
    this.#deadline ??= setInterval(() => {
      if (++ticks < TICKS_PER_TIMEOUT) return;
      const why = this.#waitingReason ?? 'Check that the cluster has room, and that it can reach spark.driver.host';
      this.failed(new Error(`No executor started within spark.executor.startTimeout, ${timeoutMs / 1000} s. ${why}`));
    }, timeoutMs / TICKS_PER_TIMEOUT).unref();
  }

  #launch(executorId: string): void {
    const { cores, memoryBytes } = this.#fleet;
    this.#hasJoined.set(executorId, false);
    this.#listener.granted({ executorId, cores, memoryBytes, coresToGiveBack: 0, draining: false });
    this.#launcher.launch(executorId).catch((error: Error) => this.executorEnded(executorId, error.message, false));
  }
}
