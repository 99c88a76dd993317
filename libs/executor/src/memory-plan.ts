import { ConfigError, formatBytes } from '@firesteel/config';

const MIB = 2 ** 20;
/** What a Node process and its watchdog thread take before they hold any data. */
const PROCESS_BYTES = 64 * MIB;
export const LEAST_SLOT_BYTES = 128 * MIB;
/** Row addresses and typed arrays end at a few times this. */
const MOST_BUFFER_BYTES = 2048 * MIB;
const MOST_SEMI_SPACE_MIB = 32;

/** How one slot's share of the executor's memory is spent. */
export interface MemoryPlan {
  semiSpaceMiB: number;
  heapBytes: number;
  bufferBytes: number;
}

export function planSlotMemory(executorBytes: number, slots: number): MemoryPlan {
  const share = executorBytes / slots;
  if (share < LEAST_SLOT_BYTES) {
    throw new ConfigError(
      `spark.executor.memory is ${formatBytes(executorBytes)} for ${slots} tasks at a time, and each needs ${formatBytes(LEAST_SLOT_BYTES)}. Raise it, or use fewer cores`,
    );
  }
  const semiSpaceMiB = Math.min(MOST_SEMI_SPACE_MIB, 2 ** Math.floor(Math.log2(share / 32 / MIB)));
  const rest = share - PROCESS_BYTES - 2 * semiSpaceMiB * MIB;
  const bufferBytes = Math.min(rest * 0.4, MOST_BUFFER_BYTES);
  return { semiSpaceMiB, bufferBytes, heapBytes: rest - bufferBytes };
}
