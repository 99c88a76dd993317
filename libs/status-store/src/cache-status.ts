import type { BlockUpdated, RddInfo } from '@firesteel/events';
import type { Block, Executor, PersistedRdd } from './records.ts';

/** Which blocks each executor holds, and what they add up to for each persisted RDD. */
export class CacheStatus {
  readonly rdds = new Map<number, PersistedRdd>();

  register(info: RddInfo): void {
    const { id, storageLevel } = info;
    if (storageLevel && !this.rdds.has(id)) this.rdds.set(id, { info, storageLevel, partitions: new Map() });
  }

  update(executor: Executor, { blockId, storageLevel, memorySize, diskSize }: BlockUpdated): void {
    const block = storageLevel && {
      memory: storageLevel.useMemory ? memorySize : 0,
      disk: storageLevel.useDisk ? diskSize : 0,
      isOffHeap: storageLevel.useOffHeap ?? false,
    };
    if (blockId.startsWith('broadcast_')) {
      // Spark's totals grow with every report of a piece, and its API is matched here.
      const pieces = [block, executor.blocks.get(blockId)].filter((piece) => piece !== undefined);
      return store(executor, blockId, block && { ...block, ...sizeOf(pieces) });
    }
    const rddId = /^rdd_(\d+)_/.exec(blockId)?.[1];
    if (rddId === undefined) return;
    store(executor, blockId, block);
    const rdd = this.rdds.get(Number(rddId));
    if (!rdd) return;
    place(rdd, executor, blockId, block);
    executor.usedAtLastCaching = { ...executor.used };
  }

  unpersist(rddId: number): void {
    for (const [blockId, copies] of this.rdds.get(rddId)?.partitions ?? []) {
      for (const executor of copies.keys()) {
        store(executor, blockId, undefined);
        executor.rddBlocks--;
      }
    }
    this.rdds.delete(rddId);
  }

  /** The executor's own totals stay as they were when it was lost. */
  forget(executor: Executor): void {
    for (const { partitions } of this.rdds.values()) {
      for (const [blockId, copies] of partitions) {
        if (copies.delete(executor) && copies.size === 0) partitions.delete(blockId);
      }
    }
    executor.blocks.clear();
  }
}

function store({ blocks, used }: Executor, blockId: string, block: Block | undefined): void {
  const count = ({ memory, disk, isOffHeap }: Block, sign: number): void => {
    used[isOffHeap ? 'offHeap' : 'onHeap'] += sign * memory;
    used.disk += sign * disk;
  };
  const old = blocks.get(blockId);
  if (old) count(old, -1);
  if (block) count(block, 1);
  if (block) blocks.set(blockId, block);
  else blocks.delete(blockId);
}

function place({ partitions }: PersistedRdd, executor: Executor, blockId: string, block: Block | undefined): void {
  const copies = partitions.getOrInsertComputed(blockId, () => new Map());
  const before = copies.size;
  if (block) copies.set(executor, block);
  else copies.delete(executor);
  executor.rddBlocks += copies.size - before;
  if (copies.size === 0) partitions.delete(blockId);
}

/** The memory and disk that some blocks take. */
export function sizeOf(blocks: Iterable<Block>): { memory: number; disk: number } {
  const size = { memory: 0, disk: 0 };
  for (const { memory, disk } of blocks) {
    size.memory += memory;
    size.disk += disk;
  }
  return size;
}

/** Every copy of every cached partition. */
export function blocksOf({ partitions }: PersistedRdd): IteratorObject<Block> {
  return partitions.values().flatMap((copies) => copies.values());
}
