import type { Dependency, LineageNode, ShuffleDependency } from '@firesteel/rdd';

export const CALL_SITE = { short: 'simulator', long: '' };
export const UNCACHED = { useDisk: false, useMemory: false, deserialized: false, replication: 1 };

export function lineageNode(id: number, numPartitions: number, dependencies: Dependency[] = []): LineageNode {
  return {
    id,
    name: `rdd ${id}`,
    callSite: CALL_SITE,
    numPartitions,
    dependencies,
    determinism: 'determinate',
    storageLevel: UNCACHED,
    preferredLocations: () => [],
  };
}

/** The shuffle takes the id of the RDD that reads it. */
export function shuffleOf(parent: LineageNode, shuffleId: number, numPartitions: number): ShuffleDependency {
  return { kind: 'shuffle', parent, shuffleId, numPartitions, callSite: CALL_SITE };
}

export function allPartitions({ numPartitions }: LineageNode): number[] {
  return Array.from({ length: numPartitions }, (_, partition) => partition);
}
