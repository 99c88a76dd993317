import { DamagedFrameError, readFrames, type ReadAt, type RowBatch } from '@firesteel/records';
import { mapFileName, shufflePieceName } from '../file-names.ts';
import { ScratchFile } from '../task/scratch-file.ts';
import { FetchFailedError, type Task } from '../task/task.ts';
import { MapFileReader } from './map-file-reader.ts';
import type { ByteRange } from './map-file.ts';
import { piecesFor, type MapOutputs } from './map-outputs.ts';

type Batches = Generator<RowBatch, void>;

const LOST_FILE_CODES = new Set(['ENOENT', 'EIO']);

/** All that one slot reads ahead in the map files of one shuffle. */
const MOST_AHEAD_BYTES = 128 * 2 ** 20;
const MOST_AHEAD_BYTES_PER_FILE = 32 * 1024;

/** Kept for as long as the slot stays with the stage. */
const readersByOutputs = new WeakMap<MapOutputs, MapFileReader[]>();

function localReaders(task: Task, shuffleId: number, outputs: MapOutputs): MapFileReader[] {
  return readersByOutputs.getOrInsertComputed(outputs, ({ taskIds }) => {
    const room = Math.min(MOST_AHEAD_BYTES, task.budgetBytes / 4);
    const aheadBytes = Math.floor(Math.min(room / taskIds.length, MOST_AHEAD_BYTES_PER_FILE));
    return taskIds.map((mapTaskId) => new MapFileReader(task.path(mapFileName(shuffleId, mapTaskId)), aheadBytes));
  });
}

function* readRanges(task: Task, readAt: ReadAt, ranges: readonly Readonly<ByteRange>[], isRemote: boolean): Batches {
  const { metrics } = task;
  metrics[isRemote ? 'shuffleRemoteBlocksFetched' : 'shuffleLocalBlocksFetched']++;
  for (const [start, end] of ranges) {
    metrics[isRemote ? 'shuffleRemoteBytesRead' : 'shuffleLocalBytesRead'] += end - start;
    for (const batch of readFrames(readAt, start, end, task.shapes)) {
      metrics.shuffleReadRecords += batch.count;
      yield batch;
    }
  }
}

/** One reducer's rows, always in the order of the map tasks, so that reading them twice gives the same records. */
export function* readShuffle(task: Task, shuffleId: number, reducer: number): Batches {
  const outputs = task.stage.plan.mapOutputs.get(shuffleId);
  if (!outputs)
    throw new FetchFailedError({ shuffleId, message: `A cached partition behind shuffle ${shuffleId} is gone` });
  const readers = localReaders(task, shuffleId, outputs);
  using fetchedFile = task.fetched?.ranges.size ? ScratchFile.open(task.fetched.file) : undefined;
  for (const { mapIndex, place } of piecesFor(outputs, reducer)) {
    const reader = readers[mapIndex];
    try {
      const landed = task.fetched?.ranges.get(shufflePieceName(shuffleId, outputs.taskIds[mapIndex], reducer));
      const ranges = landed ? [landed] : reader.rangesOf(place);
      if (ranges.length > 0) yield* readRanges(task, (landed ? fetchedFile! : reader).readAt, ranges, !!landed);
    } catch (error) {
      if (!(error instanceof DamagedFrameError || LOST_FILE_CODES.has((error as NodeJS.ErrnoException).code ?? '')))
        throw error;
      const message = `Cannot read the output of map task ${mapIndex} of shuffle ${shuffleId}: ${(error as Error).message}`;
      const executorId = outputs.executorIds[mapIndex];
      // A piece that nobody fetched, since a cached block was to stand in for it, says nothing about its executor.
      const wasNotFetched = executorId !== task.slot.settings.executorId && !(error instanceof DamagedFrameError);
      throw new FetchFailedError(wasNotFetched ? { shuffleId, message } : { shuffleId, mapIndex, executorId, message });
    } finally {
      reader.close();
    }
  }
}
