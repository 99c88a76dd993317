import { SKIPPED_EXAMPLES, type PlanNode, type StagePlan, type TaskReport } from '@firesteel/executor';
import { keyTypeNames } from '@firesteel/records';
import { warn } from './warn.ts';

interface JoinSeen {
  partitions: Set<number>;
  left: number;
  right: number;
  isReported?: true;
}

/** By the join's operator, since `take` and `toLocalIterator` go through its partitions in several jobs. */
const joins = new WeakMap<object, JoinSeen>();

/** What the tasks of one stage attempt noticed about their data, reported once when the attempt ends. */
export class DataWarnings {
  readonly #plan: StagePlan;
  readonly #joins = new Map<number, { node: PlanNode; seen: JoinSeen }>();
  /** By partition, so that a second attempt at one does not count twice. */
  readonly #skipped = new Map<number, NonNullable<TaskReport['skipped']>>();

  constructor(plan: StagePlan) {
    this.#plan = plan;
  }

  add(partition: number, { joinKeys = [], skipped }: TaskReport): void {
    if (skipped) this.#skipped.set(partition, skipped);
    for (const { rddId, partition: own, masks } of joinKeys) {
      const { seen } = this.#joins.getOrInsertComputed(rddId, () => {
        const node = this.#plan.nodes.find((candidate) => candidate.rddId === rddId)!;
        return { node, seen: joins.getOrInsert(node.operator, { partitions: new Set(), left: 0, right: 0 }) };
      });
      seen.partitions.add(own);
      seen.left |= masks[0];
      seen.right |= masks[1];
    }
  }

  report(): void {
    if (this.#skipped.size > 0) {
      const all = [...this.#skipped.values()];
      const count = all.reduce((sum, own) => sum + own.count, 0);
      const examples = all.flatMap((own) => own.examples).slice(0, SKIPPED_EXAMPLES);
      warn(
        [`Stage ${this.#plan.stageId} skipped ${count} malformed record${count === 1 ? '' : 's'}:`, ...examples].join(
          '\n  ',
        ),
      );
    }
    for (const { node, seen } of this.#joins.values()) {
      if (seen.isReported || seen.partitions.size < node.numPartitions) continue;
      const [left, right] = [keyTypeNames(seen.left), keyTypeNames(seen.right)];
      if (left.length === 0 || right.length === 0 || left.some((type) => right.includes(type))) continue;
      seen.isReported = true;
      warn(
        `${node.callSite} matches nothing, since its sides have no key type in common: ${left.join(' and ')} on the left, ` +
          `${right.join(' and ')} on the right. Keys are equal by type and value, so convert one side's`,
      );
    }
  }
}
