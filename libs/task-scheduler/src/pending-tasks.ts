import type { Cluster, Executor } from './cluster.ts';
import { ANY, NO_PREF, NODE_LOCAL, PROCESS_LOCAL, RACK_LOCAL } from './locality.ts';
import type { TaskLocation } from './task.ts';

/** The one place of the levels NO_PREF and ANY. */
const EVERYWHERE = '';

function placeOf(executor: Executor, level: number): string | undefined {
  if (level === PROCESS_LOCAL) return executor.id;
  if (level === NODE_LOCAL) return executor.host;
  return level === RACK_LOCAL ? executor.rack : EVERYWHERE;
}

interface Level {
  readonly stackByPlace: Map<string, number[]>;
  /** Includes every place that has both a pending task and an executor. */
  readonly candidates: string[];
}

/**
 * Tasks that wait for a core, by index, filed under every place that they prefer. Taking a task leaves its other
 * entries to be dropped when they surface, so each operation takes amortized constant time.
 */
export class PendingTasks {
  size = 0;
  readonly #cluster: Cluster;
  readonly #locations: readonly (readonly TaskLocation[])[];
  readonly #isPending: boolean[];
  readonly #levels: (Level | undefined)[] = new Array(ANY + 1);

  constructor(cluster: Cluster, locations: readonly (readonly TaskLocation[])[]) {
    this.#cluster = cluster;
    this.#locations = locations;
    this.#isPending = locations.map(() => false);
  }

  has(index: number): boolean {
    return this.#isPending[index];
  }

  /** The task added last is taken first. */
  add(index: number): void {
    if (this.#isPending[index]) return;
    this.#isPending[index] = true;
    this.size++;
    let prefers = false;
    for (const { host, executorId } of this.#locations[index]) {
      if (host === '') continue;
      prefers = true;
      if (executorId !== undefined) this.#file(PROCESS_LOCAL, executorId, index);
      this.#file(NODE_LOCAL, host, index);
      const rack = this.#cluster.rackOf(host);
      if (rack !== undefined) this.#file(RACK_LOCAL, rack, index);
    }
    if (!prefers) this.#file(NO_PREF, EVERYWHERE, index);
    this.#file(ANY, EVERYWHERE, index);
  }

  delete(index: number): void {
    if (!this.#isPending[index]) return;
    this.#isPending[index] = false;
    this.size--;
  }

  /** Removes a task that is at this level for the executor. */
  take(level: number, executor: Executor, mayRun: (index: number, executor: Executor) => boolean): number | undefined {
    const index = this.#stack(level, placeOf(executor, level))?.findLast(
      (candidate) => this.#isPending[candidate] && mayRun(candidate, executor),
    );
    if (index !== undefined) this.delete(index);
    return index;
  }

  peek(): number | undefined {
    return this.#stack(ANY, EVERYWHERE)?.at(-1);
  }

  /** Whether some task is at this level for some live executor, busy or not. */
  canRunAt(level: number): boolean {
    const candidates = this.#levels[level]?.candidates;
    while (candidates?.length) {
      const place = candidates[candidates.length - 1];
      if (this.#stack(level, place)?.length && this.#isLive(level, place)) return true;
      candidates.pop();
    }
    return false;
  }

  /** Call before the cluster adds the host's first executor. Returns the best level that this opens. */
  hostAdded({ host, rack }: Executor): number | undefined {
    const closed = [NODE_LOCAL, RACK_LOCAL].filter((level) => !this.canRunAt(level));
    this.#levels[NODE_LOCAL]?.candidates.push(host);
    if (rack !== undefined) {
      for (const index of this.#stack(NODE_LOCAL, host) ?? []) this.#file(RACK_LOCAL, rack, index);
      this.#levels[RACK_LOCAL]?.candidates.push(rack);
    }
    return closed.find((level) => this.#stack(level, level === NODE_LOCAL ? host : rack)?.length);
  }

  #file(level: number, place: string, index: number): void {
    const { stackByPlace, candidates } = (this.#levels[level] ??= { stackByPlace: new Map(), candidates: [] } as Level);
    stackByPlace.getOrInsertComputed(place, () => []).push(index);
    if (candidates.at(-1) !== place) candidates.push(place);
  }

  /** The tasks filed under a place, with a pending one on top. */
  #stack(level: number, place: string | undefined): number[] | undefined {
    const stack = place === undefined ? undefined : this.#levels[level]?.stackByPlace.get(place);
    while (stack?.length && !this.#isPending[stack[stack.length - 1]]) stack.pop();
    return stack;
  }

  #isLive(level: number, place: string): boolean {
    if (level === PROCESS_LOCAL) return this.#cluster.executors.has(place);
    if (level === NODE_LOCAL) return this.#cluster.hasHost(place);
    return level !== RACK_LOCAL || this.#cluster.hasRack(place);
  }
}
