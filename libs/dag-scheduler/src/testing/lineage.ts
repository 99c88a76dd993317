import type { Dependency, LineageNode, ShuffleDependency } from '@firesteel/rdd';

const NONE = { useDisk: false, useMemory: false, deserialized: false, replication: 1 };
export const MEMORY = { ...NONE, useMemory: true };
export const callSite = { short: 'test at job.ts:1', long: '' };
let nextId = 0;

export function rdd(numPartitions: number, dependencies: Dependency[] = [], more: Partial<LineageNode> = {}) {
  const node: LineageNode = {
    id: nextId++,
    name: 'test',
    callSite,
    numPartitions,
    dependencies,
    determinism: 'determinate',
    storageLevel: NONE,
    preferredLocations: () => [],
    ...more,
  };
  return node;
}

export function narrow(parent: LineageNode): Dependency {
  return { kind: 'narrow', parent, parentPartitions: (partition) => [partition] };
}

export function shuffle(parent: LineageNode, numPartitions: number): ShuffleDependency {
  return { kind: 'shuffle', parent, shuffleId: nextId++, numPartitions, callSite };
}

export const mapped = (parent: LineageNode, more?: Partial<LineageNode>) =>
  rdd(parent.numPartitions, [narrow(parent)], more);

export const shuffled = (parent: LineageNode, reducers: number, more?: Partial<LineageNode>) =>
  rdd(reducers, [shuffle(parent, reducers)], more);

/** The id of the shuffle that an RDD reads. */
export const shuffleIdOf = (node: LineageNode, side = 0) => (node.dependencies[side] as ShuffleDependency).shuffleId;
