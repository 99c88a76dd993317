import type { BlockManagerAdded, Excluded, ExecutorAdded, ExecutorRemoved } from '@firesteel/events';
import { Executor } from './records.ts';
import { overflow } from './retention.ts';

/** The executors that run, and the last ones that were removed. */
export class ExecutorStatus {
  readonly active = new Map<string, Executor>();
  readonly removed = new Map<string, Executor>();
  readonly #maxRemoved: number;

  constructor(maxRemoved: number) {
    this.#maxRemoved = maxRemoved;
  }

  get(id: string): Executor | undefined {
    return this.active.get(id) ?? this.removed.get(id);
  }

  all(): Executor[] {
    return [...this.active.values(), ...this.removed.values()];
  }

  matching(target: Excluded['target']): Executor[] {
    const matches = ({ id, host }: Executor): boolean =>
      'host' in target ? host === target.host : id === target.executorId;
    return this.active.values().filter(matches).toArray();
  }

  add({
    executorId,
    time,
    host,
    totalCores,
    logUrls = {},
    attributes = {},
    resourceProfileId = 0,
  }: ExecutorAdded): void {
    const executor = this.#activate(executorId, time);
    executor.address ||= host;
    Object.assign(executor, { host, totalCores, logUrls, attributes, resourceProfileId });
  }

  /** A cluster's driver runs no tasks, and appears by this event alone. */
  addBlockManager({ blockManager, time, maxMemory, maxOffHeapMemory = 0 }: BlockManagerAdded): void {
    const executor = this.#activate(blockManager.executorId, time);
    executor.address = blockManager.port > 0 ? `${blockManager.host}:${blockManager.port}` : blockManager.host;
    executor.capacity = { onHeap: maxMemory - maxOffHeapMemory, offHeap: maxOffHeapMemory };
  }

  remove({ executorId, time, reason }: ExecutorRemoved): Executor | undefined {
    const executor = this.active.get(executorId);
    if (!executor) return undefined;
    executor.removal = { time, reason };
    this.active.delete(executorId);
    this.removed.set(executorId, executor);
    const { removed } = this;
    for (const { id } of overflow(
      removed.size,
      this.#maxRemoved,
      () => removed.values(),
      ({ removal }) => removal!.time,
    )) {
      removed.delete(id);
    }
    return executor;
  }

  #activate(id: string, time: number): Executor {
    this.removed.delete(id);
    return this.active.getOrInsertComputed(id, () => new Executor(id, time));
  }
}
