/** Operators that work on partitions as wholes. */
import { recordCodec } from '@firesteel/closures';
import { frameCodec, isThenable, shipmentsIn, type Folder, type OperatorOf } from '@firesteel/rdd';
import { Allocation, FrameWriter, Shapes, snapshot } from '@firesteel/records';
import { awaited, CHUNK, Handoff, ONE, type Cursor, type Sink } from '../task/cursor.ts';
import type { Part } from '../task/part.ts';
import { Spool } from '../task/spool.ts';
import { emitIterable, emitOutput } from './iterables.ts';
import { PartitionInput } from './partition-input.ts';
import { emitRecords } from './rows.ts';

export function* mapPartitions(
  part: Part,
  { f, streams }: OperatorOf<'mapPartitions'>,
  next: Sink,
  chunk: number,
): Cursor {
  using owned = new DisposableStack();
  const mayHoldRecords = shipmentsIn(f).length > 0;
  const inputs = part.inputs.map(([input]) =>
    owned.adopt(new PartitionInput(input, mayHoldRecords), (own) => own.close()),
  );
  for (const [index, input] of inputs.entries()) if (!streams[index]) yield* input.prepareForSynchronousReading();
  yield* emitOutput(part, part.cook<(...inputs: PartitionInput[]) => unknown>(f)(...inputs), next, chunk);
}

function* addEachAwaited(input: Part, folder: Folder): Cursor {
  const handoff = new Handoff();
  let added = 0;
  for (const pause of input.open(handoff.put, ONE)) {
    if (!handoff.isFull) {
      yield pause;
      continue;
    }
    const returned = folder.add(handoff.take());
    if (isThenable(returned)) yield Promise.resolve(returned);
    else if (++added % CHUNK === 0) yield;
  }
}

export function* fold(part: Part, { f, holdsRecords, awaits }: OperatorOf<'fold'>, next: Sink, chunk: number): Cursor {
  const { input } = part;
  const folder = part.cook<Folder>(f);
  if (awaits) yield* addEachAwaited(input, folder);
  else yield* input.open(holdsRecords ? input.copyingReused(folder.add) : folder.add, CHUNK);
  yield* emitIterable(part, folder.finish(), next, chunk);
}

export function* take(part: Part, { count }: OperatorOf<'take'>, next: Sink): Cursor {
  let taken = 0;
  const counted: Sink = (record) => {
    taken++;
    next(record);
  };
  for (const pause of part.input.open(counted, ONE)) {
    yield pause;
    if (taken >= count) return;
  }
}

export function* concat(part: Part, _: unknown, next: Sink, chunk: number): Cursor {
  for (const input of part.inputs.flat()) yield* input.open(next, chunk);
}

export function* cartesian(part: Part, _: unknown, next: Sink, chunk: number): Cursor {
  const [[left], [right]] = part.inputs;
  using rights = new Spool(part.task);
  yield* right.open((record) => rights.writer.write(record), CHUNK);
  const handoff = new Handoff();
  let current: unknown;
  const pair: Sink = (record) => next([snapshot(current, recordCodec), record]);
  for (const pause of left.open(handoff.put, ONE)) {
    if (!handoff.isFull) yield pause;
    else {
      current = handoff.take();
      yield* emitRecords(part, rights.batches(), pair, chunk);
    }
  }
}

export function* save(part: Part, { frames }: OperatorOf<'save'>, next: Sink): Cursor {
  const { task } = part;
  const writer = task.stage.writer!.open(part.partition, task.spec.taskId);
  task.completionListeners.push(() => task.failure && writer.abort());
  using memory = new Allocation();
  const framer =
    frames && new FrameWriter(memory, new Shapes(frameCodec(frames)), (frame) => writer.write(new Uint8Array(frame)));
  let records = 0;
  const write: Sink = (record) => {
    records++;
    if (framer) framer.write(record);
    else writer.write(record);
  };
  for (const pause of part.input.open(write, CHUNK)) yield pause ?? writer.drain();
  framer?.flushWithEndMark();
  const receipt = yield* awaited(writer.finish());
  task.metrics.outputRecords += records;
  task.metrics.outputBytes += receipt.bytesWritten;
  next(receipt);
  yield;
}
