import type { LineageNode } from '@firesteel/rdd';
import type { TaskLocation } from '@firesteel/task-scheduler';
import { walkPartitions } from './lineage-walks.ts';
import type { CachedBlock, MapStatus, StageBegan } from './protocol.ts';
import type { DagState } from './state.ts';

/** With this many maps or reducers, no host is likely to have much of any reducer's input. */
const REDUCE_LOCALITY_LIMIT = 1000;
const REDUCE_LOCALITY_SHARE = 0.2;
const NOWHERE: readonly never[] = [];

type Inputs = Pick<StageBegan, 'rdd' | 'mapOutputs' | 'cacheVersions'>;

/** By reducer, the hosts that have a good share of its input. */
function reducerLocations({ tasks }: DagState, statuses: readonly MapStatus[], reducers: number): TaskLocation[][] {
  if (statuses.length >= REDUCE_LOCALITY_LIMIT || reducers >= REDUCE_LOCALITY_LIMIT) return [];
  const bytesByHost = new Map<string, number[]>();
  const zeros = (): number[] => new Array<number>(reducers).fill(0);
  const totals = zeros();
  for (const { executorId, bytesByReducer } of statuses) {
    if (!bytesByReducer) return [];
    const bytes = bytesByHost.getOrInsertComputed(tasks.executors.get(executorId)!.host, zeros);
    for (let reducer = 0; reducer < reducers; reducer++) {
      bytes[reducer] += bytesByReducer[reducer];
      totals[reducer] += bytesByReducer[reducer];
    }
  }
  const hosts = [...bytesByHost].map(([host, bytes]) => ({ location: { host }, bytes }));
  return totals.map((total, reducer) =>
    hosts.filter(({ bytes }) => bytes[reducer] / total >= REDUCE_LOCALITY_SHARE).map(({ location }) => location),
  );
}

/** For each partition: its cached copies, else its RDD's preference, else the first that a narrow parent has. */
export function preferredLocations(
  state: DagState,
  { rdd: last, mapOutputs, cacheVersions }: Inputs,
  partitions: readonly number[],
): (readonly TaskLocation[])[] {
  const { caches, tasks, conf } = state;
  const reducersByShuffle = new Map<number, TaskLocation[][]>();

  const ownLocations = (rdd: LineageNode, partition: number): readonly TaskLocation[] => {
    const holders = caches.holders(rdd.id, cacheVersions.get(rdd.id), partition);
    if (holders) return holders.map((executorId) => ({ host: tasks.executors.get(executorId)!.host, executorId }));
    const hosts = rdd.preferredLocations(partition);
    if (hosts.length > 0) return hosts.map((host) => ({ host }));
    const [input] = rdd.dependencies;
    if (rdd.dependencies.length !== 1 || input.kind !== 'shuffle') return NOWHERE;
    const statuses = mapOutputs.get(input.shuffleId);
    if (!statuses || !conf.get('spark.shuffle.reduceLocality.enabled')) return NOWHERE;
    const byReducer = reducersByShuffle.getOrInsertComputed(input.shuffleId, () =>
      reducerLocations(state, statuses, input.numPartitions),
    );
    return byReducer[partition] ?? NOWHERE;
  };

  return partitions.map((lastPartition) => {
    let found: readonly TaskLocation[] = NOWHERE;
    walkPartitions(last, lastPartition, (rdd, partition) => {
      found = ownLocations(rdd, partition);
      return found.length > 0 ? 'stop' : 'descend';
    });
    return found;
  });
}

/** The cached blocks that spare a task some of its work. */
export function cachedBlocks(
  { caches }: DagState,
  { rdd: last, cacheVersions }: Inputs,
  lastPartition: number,
): readonly CachedBlock[] {
  if (cacheVersions.size === 0) return NOWHERE;
  const blocks: CachedBlock[] = [];
  walkPartitions(last, lastPartition, ({ id: rddId }, partition) => {
    const version = cacheVersions.get(rddId);
    const executorIds = caches.holders(rddId, version, partition);
    if (!executorIds) return 'descend';
    blocks.push({ rddId, version: version!, partition, executorIds });
    return 'prune';
  });
  return blocks;
}
