import type { Task } from './task.ts';

export interface Executor {
  readonly id: string;
  readonly host: string;
  readonly rack: string | undefined;
  /** How many tasks fit at once. */
  capacity: number;
  readonly tasks: Set<Task>;
}

export function hasRoom({ tasks, capacity }: Executor): boolean {
  return tasks.size < capacity;
}

/** The live executors, and where they are. */
export class Cluster {
  readonly executors = new Map<string, Executor>();
  readonly #countByHost = new Map<string, number>();
  readonly #countByRack = new Map<string | undefined, number>();
  /** Outlives a host's executors, since its data is still near the rest of its rack. */
  readonly #rackByHost = new Map<string, string>();

  add(executor: Executor): void {
    this.executors.set(executor.id, executor);
    if (executor.rack !== undefined) this.#rackByHost.set(executor.host, executor.rack);
    this.#count(executor, 1);
  }

  remove(executor: Executor): void {
    this.executors.delete(executor.id);
    this.#count(executor, -1);
  }

  rackOf(host: string): string | undefined {
    return this.#rackByHost.get(host);
  }

  hasHost(host: string): boolean {
    return Boolean(this.#countByHost.get(host));
  }

  hasRack(rack: string): boolean {
    return Boolean(this.#countByRack.get(rack));
  }

  #count({ host, rack }: Executor, change: number): void {
    this.#countByHost.set(host, (this.#countByHost.get(host) ?? 0) + change);
    this.#countByRack.set(rack, (this.#countByRack.get(rack) ?? 0) + change);
  }
}
