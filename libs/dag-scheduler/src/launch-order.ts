import type { StageBegan } from './protocol.ts';

/** Below this, no task is long enough for the order to matter. */
const LEAST_BYTES = 2 ** 20;
const LEAST_SKEW = 1.2;

/**
 * The indexes of a skewed stage's tasks by falling shuffle input, so that no core begins the longest when the others
 * are about to finish. Undefined where the order of the partitions will do.
 */
export function largestFirst(
  { rdd, mapOutputs }: Pick<StageBegan, 'rdd' | 'mapOutputs'>,
  partitions: readonly number[],
): number[] | undefined {
  const bytes = partitions.map(() => 0);
  for (const statuses of mapOutputs.values()) {
    for (const { bytesByReducer } of statuses) {
      if (bytesByReducer?.length !== rdd.numPartitions) return undefined;
      for (let index = 0; index < bytes.length; index++) bytes[index] += bytesByReducer[partitions[index]];
    }
  }
  const enough = Math.max(LEAST_BYTES, (LEAST_SKEW * bytes.reduce((a, b) => a + b, 0)) / bytes.length);
  return bytes.some((size) => size > enough) ? [...bytes.keys()].sort((a, b) => bytes[b] - bytes[a]) : undefined;
}
