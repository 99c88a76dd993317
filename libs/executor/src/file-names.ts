/** The files in an executor's scratch folder. */
import type { BlockId } from '@firesteel/dag-scheduler';

export function blockName({ rddId, version, partition }: BlockId): string {
  return `rdd_${rddId}_${version}_${partition}`;
}

/** Named by the attempt, so that no reader mixes two attempts at one partition. */
export function mapFileName(shuffleId: number, taskId: number): string {
  return `shuffle_${shuffleId}_${taskId}`;
}

export function shufflePieceName(shuffleId: number, taskId: number, reducer: number): string {
  return `${mapFileName(shuffleId, taskId)}_${reducer}`;
}

export function broadcastName(id: number): string {
  return `broadcast_${id}`;
}

/** A file that a task is still writing. It is removed unless the task succeeds. */
export function draftName(name: string, taskId: number): string {
  return `${name}.${taskId}.draft`;
}
