import { ownClassesCodec } from '@firesteel/closures';
import { cook, type Recipe } from '@firesteel/rdd';
import { snapshot } from '@firesteel/records';
import { partKey, type PlanNode } from '../plan.ts';
import type { Cursor, Sink } from './cursor.ts';
import type { Task } from './task.ts';

/** A wrong guess then costs milliseconds, and a small share of the budget. */
const MOST_EXPECTED_KEYS = 2 ** 19;
const BUDGET_BYTES_PER_EXPECTED_KEY = 256;

export type Open = (next: Sink, chunk: number) => Cursor;

/** One partition of one node, within a task. */
export class Part {
  readonly task: Task;
  readonly index: number;
  readonly node: PlanNode;
  readonly partition: number;
  /** The parts that it reads, for each input of the node. A shuffle has none. */
  inputs: Part[][] = [];
  /** Its cursor may yield a promise, as far as is known before it runs. */
  mayPause = false;
  /** Starts to push the part's records, from a stored copy if there is one. */
  open!: Open;

  constructor(task: Task, index: number, partition: number) {
    this.task = task;
    this.index = index;
    this.node = task.stage.plan.nodes[index];
    this.partition = partition;
  }

  /** The only part that it reads. */
  get input(): Part {
    return this.inputs[0][0];
  }

  /** What the driver sent for a source's partition. */
  get data(): unknown {
    return this.task.spec.data?.get(partKey(this.index, this.partition));
  }

  get mayReuseRecords(): boolean {
    return this.task.stage.mayReuseRecords[this.index];
  }

  /** For a reader that may hold a record while the next is made. */
  copyingReused(next: Sink): Sink {
    return this.mayReuseRecords ? (record) => next(snapshot(record, ownClassesCodec)) : next;
  }

  /** How many keys to make room for at once. */
  get expectedKeys(): number {
    const { stage, budgetBytes } = this.task;
    return Math.min(stage.keyCounts[this.index] ?? 0, MOST_EXPECTED_KEYS, budgetBytes / BUDGET_BYTES_PER_EXPECTED_KEY);
  }

  set expectedKeys(count: number) {
    this.task.stage.keyCounts[this.index] = count;
  }

  cook<T>(recipe: Recipe): T {
    return cook(recipe, { index: this.partition, count: this.node.numPartitions });
  }

  specialized<F extends Function>(original: F): F {
    return this.task.stage.specialized(this.index, original);
  }
}
