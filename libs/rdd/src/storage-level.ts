import type { StorageLevel as Level } from './lineage.ts';

export type StorageLevel = Level;

function level(useDisk: boolean, useMemory: boolean, deserialized: boolean): Level {
  return Object.freeze({ useDisk, useMemory, deserialized, replication: 1 });
}

/**
 * Where `persist` keeps partitions. Records always rest encoded, so each `_SER` level acts as its twin.
 * @example rdd.persist(StorageLevel.MEMORY_AND_DISK);
 */
export const StorageLevel = Object.freeze({
  NONE: level(false, false, false),
  MEMORY_ONLY: level(false, true, true),
  MEMORY_ONLY_SER: level(false, true, false),
  MEMORY_AND_DISK: level(true, true, true),
  MEMORY_AND_DISK_SER: level(true, true, false),
  DISK_ONLY: level(true, false, false),
});

export function isPersisted({ useDisk, useMemory }: Level): boolean {
  return useDisk || useMemory;
}
