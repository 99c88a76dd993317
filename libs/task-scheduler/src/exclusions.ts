import type { Conf } from '@firesteel/config';
import type { Excluded } from '@firesteel/events';
import type { Executor } from './cluster.ts';

/** The executors and hosts that the tasks of one set avoid, because of failures there. */
export class Exclusions {
  readonly #conf: Conf;
  readonly #failuresByIndex = new Map<number, Executor[]>();
  readonly #failedIndexesByExecutor = new Map<Executor, Set<number>>();
  readonly #excludedExecutors = new Set<Executor>();
  readonly #excludedHosts = new Set<string>();

  constructor(conf: Conf) {
    this.#conf = conf;
  }

  get failedIndexes(): Iterable<number> {
    return this.#failuresByIndex.keys();
  }

  allows(index: number, executor: Executor): boolean {
    if (this.#excludedExecutors.has(executor) || this.#excludedHosts.has(executor.host)) return false;
    const onHost = this.#failuresByIndex.get(index)?.filter(({ host }) => host === executor.host) ?? [];
    const onExecutor = onHost.filter((other) => other === executor);
    return (
      onHost.length < this.#conf.get('spark.excludeOnFailure.task.maxTaskAttemptsPerNode') &&
      onExecutor.length < this.#conf.get('spark.excludeOnFailure.task.maxTaskAttemptsPerExecutor')
    );
  }

  /** Returns what the whole set avoids from now on. */
  recordFailure(index: number, executor: Executor): Pick<Excluded, 'target' | 'failures'>[] {
    const { id: executorId, host } = executor;
    this.#failuresByIndex.getOrInsert(index, []).push(executor);
    const failures = this.#failedIndexesByExecutor.getOrInsert(executor, new Set()).add(index).size;
    if (failures < this.#conf.get('spark.excludeOnFailure.stage.maxFailedTasksPerExecutor')) return [];
    if (this.#excludedExecutors.has(executor)) return [];
    this.#excludedExecutors.add(executor);
    const excluded = { target: { executorId }, failures };
    const onHost = [...this.#excludedExecutors].filter((other) => other.host === host).length;
    if (onHost !== this.#conf.get('spark.excludeOnFailure.stage.maxFailedExecutorsPerNode')) return [excluded];
    this.#excludedHosts.add(host);
    return [excluded, { target: { host }, failures: onHost }];
  }
}
