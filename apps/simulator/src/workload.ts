import type { Dependency, Determinism, LineageNode } from '@firesteel/rdd';
import { hostName } from './cluster.ts';
import { lineageNode, shuffleOf, UNCACHED } from './lineage.ts';
import type { World } from './world.ts';

/** How a shuffle chooses a record's reducer: by the record, by its position as `repartition` does, or at random. */
export type Routing = 'hash' | 'roundRobin' | 'random';

/** An RDD of numbers. */
export interface Dataset extends LineageNode {
  /** The plain model: what it holds, worked out with no partitions, tasks or faults. */
  readonly answer: readonly number[];
  /** Whether a recomputation can put its records in other partitions. */
  readonly isUnstable: boolean;
  /** Set if it reads a shuffle. */
  readonly routing?: Routing;
  /** Makes a partition from the records of the partitions that it depends on. */
  readonly compute: (input: number[], partition: number) => number[];
}

const WORST_LAST: Determinism[] = ['determinate', 'unordered', 'indeterminate'];

function source(world: World, id: number, hosts: number): Dataset {
  const numPartitions = world.chance(0.03) ? 0 : world.between(1, 6);
  const answer = Array.from({ length: numPartitions * world.between(1, 8) }, (_, index) => id * 1000 + index);
  // One more host than exists, so that some preferences cannot be met.
  const places = Array.from({ length: numPartitions }, () =>
    world.chance(0.6) ? [hostName(world.between(0, hosts))] : [],
  );
  return {
    ...lineageNode(id, numPartitions),
    answer,
    isUnstable: false,
    preferredLocations: (partition) => places[partition],
    compute: (_, partition) => answer.filter((record) => record % numPartitions === partition),
  };
}

function transformed(id: number, parent: Dataset): Dataset {
  const compute = (input: readonly number[]): number[] =>
    input.filter((record) => record % 11 !== id).map((record) => record + id);
  const dependency: Dependency = { kind: 'narrow', parent, parentPartitions: (partition) => [partition] };
  const { determinism, isUnstable, answer, numPartitions } = parent;
  return { ...lineageNode(id, numPartitions, [dependency]), determinism, isUnstable, answer: compute(answer), compute };
}

function union(id: number, left: Dataset, right: Dataset): Dataset {
  const side = (parent: Dataset, offset: number): Dependency => ({
    kind: 'narrow',
    parent,
    parentPartitions: (partition) => [partition - offset].filter((own) => own >= 0 && own < parent.numPartitions),
  });
  return {
    ...lineageNode(id, left.numPartitions + right.numPartitions, [side(left, 0), side(right, left.numPartitions)]),
    determinism: WORST_LAST.findLast((level) => level === left.determinism || level === right.determinism)!,
    isUnstable: left.isUnstable || right.isUnstable,
    answer: [...left.answer, ...right.answer],
    compute: (input) => input,
  };
}

function shuffled(id: number, parent: Dataset, reducers: number, routing: Routing): Dataset {
  // As in the engine, position in unordered input is known to be indeterminate, while a random key goes unnoticed.
  const input: Dataset =
    routing === 'roundRobin' && parent.determinism !== 'determinate'
      ? { ...parent, determinism: 'indeterminate' }
      : parent;
  const isIndeterminate = input.determinism === 'indeterminate';
  return {
    ...lineageNode(id, reducers, [shuffleOf(input, id, reducers)]),
    determinism: isIndeterminate ? 'indeterminate' : 'unordered',
    isUnstable: parent.isUnstable || isIndeterminate || routing === 'random',
    answer: parent.answer,
    routing,
    compute: (records) => records,
  };
}

/** A random lineage, with shared ancestors and caches. Later RDDs mostly build on the latest, which makes it deep. */
export function randomDatasets(world: World, hosts: number): Dataset[] {
  const datasets = [source(world, 0, hosts)];
  const parent = (): Dataset => (world.chance(0.7) ? datasets.at(-1) : world.pick(datasets))!;
  const makers: ((id: number) => Dataset)[] = [
    (id) => (world.chance(0.3) ? source(world, id, hosts) : transformed(id, parent())),
    (id) => union(id, parent(), world.pick(datasets)!),
    ...(['hash', 'hash', 'roundRobin', 'random'] as const).map(
      (routing) => (id: number) => shuffled(id, parent(), world.between(1, 6), routing),
    ),
  ];
  for (let id = 1, last = world.between(1, 8); id <= last; id++) {
    const dataset = world.pick(makers)!(id);
    datasets.push({ ...dataset, storageLevel: { ...UNCACHED, useMemory: world.chance(0.25) } });
  }
  return datasets;
}
