import { ConfigError, type Conf } from '@firesteel/config';
import type { Demand } from '@firesteel/executor';

export interface Load {
  pendingTasks: number;
  runningTasks: number;
  /** Those that take tasks. */
  executors: number;
  idleExecutors: readonly (Demand['idleExecutors'][number] & { idleSince: number })[];
}

/** Decides how many executors an application asks for, and which it lets go. No I/O, no clock. */
export class DynamicAllocation {
  target: number;
  readonly #conf: Conf;
  readonly #tasksPerExecutor: number;
  readonly #least: number;
  readonly #most: number;
  /** While tasks wait: when to ask for more, and for how many. */
  #nextRise: { at: number; by: number } | undefined;
  /** The first executors are kept wanted until there is work to judge by, or until they have idled. */
  #isInitial = true;

  constructor(conf: Conf, executorCores: number) {
    this.#conf = conf;
    this.#tasksPerExecutor = Math.max(1, Math.floor(executorCores / conf.get('spark.task.cpus')));
    this.#least = conf.get('spark.dynamicAllocation.minExecutors');
    this.#most = conf.get('spark.dynamicAllocation.maxExecutors') ?? Infinity;
    if (this.#least > this.#most) {
      throw new ConfigError(
        `spark.dynamicAllocation.minExecutors is ${this.#least}, but maxExecutors is ${this.#most}`,
      );
    }
    const instances = conf.getText('spark.executor.instances') === undefined ? 0 : conf.get('spark.executor.instances');
    this.target = this.#withinBounds(conf.get('spark.dynamicAllocation.initialExecutors') ?? instances);
  }

  /** Updates `target`, and gives the executors to release. */
  step(load: Load, now: number): string[] {
    const { pendingTasks, runningTasks, executors } = load;
    const expired = load.idleExecutors.filter((idle) => now - idle.idleSince >= this.#idleTimeout(idle));
    this.#isInitial &&= pendingTasks + runningTasks + expired.length === 0;
    if (this.#isInitial) return [];

    const ratio = this.#conf.get('spark.dynamicAllocation.executorAllocationRatio');
    const needed = this.#withinBounds(Math.ceil(((pendingTasks + runningTasks) * ratio) / this.#tasksPerExecutor));
    const firstWait = this.#conf.get('spark.dynamicAllocation.schedulerBacklogTimeout');
    const rise = (this.#nextRise = pendingTasks === 0 ? undefined : (this.#nextRise ?? { at: now + firstWait, by: 1 }));
    // An executor that is still there counts as asked for, or it would be released while tasks wait.
    this.target = Math.min(Math.max(this.target, executors), needed);
    if (rise && now >= rise.at) {
      const risen = this.target + rise.by;
      this.target = Math.min(risen, needed);
      rise.by = risen <= needed ? rise.by * 2 : 1;
      rise.at = now + (this.#conf.get('spark.dynamicAllocation.sustainedSchedulerBacklogTimeout') ?? firstWait);
    }
    return expired.slice(0, Math.max(executors - this.target, 0)).map(({ executorId }) => executorId);
  }

  #withinBounds(executors: number): number {
    return Math.min(Math.max(executors, this.#least), this.#most);
  }

  #idleTimeout({ holdsCachedBlocks, holdsMapOutput }: Load['idleExecutors'][number]): number {
    const conf = this.#conf;
    return Math.max(
      conf.get('spark.dynamicAllocation.executorIdleTimeout'),
      holdsCachedBlocks ? (conf.get('spark.dynamicAllocation.cachedExecutorIdleTimeout') ?? Infinity) : 0,
      holdsMapOutput ? (conf.get('spark.dynamicAllocation.shuffleTracking.timeout') ?? Infinity) : 0,
    );
  }
}
