import { RecordError } from '@firesteel/records';
import { Handoff, ONE, type Cursor, type Pause } from '../task/cursor.ts';
import type { Part } from '../task/part.ts';
import { Spool } from '../task/spool.ts';
import { emitRecords } from './rows.ts';

/** A part as the iterator that a partition function reads. It has no `return`, so a loop may stop and another go on. */
export class PartitionInput extends Iterator<unknown, undefined> {
  readonly #part: Part;
  readonly #handoff = new Handoff();
  #cursor: Cursor;
  #spool: Spool | undefined;
  #lastRead: Promise<unknown> = Promise.resolve();

  constructor(part: Part, mayHoldRecords: boolean) {
    super();
    this.#part = part;
    this.#cursor = part.open(mayHoldRecords ? part.copyingReused(this.#handoff.put) : this.#handoff.put, ONE);
  }

  /** Makes `next` possible. A part that has to wait is first computed into a spool. */
  *prepareForSynchronousReading(): Cursor {
    const part = this.#part;
    const handoff = this.#handoff;
    let waits = part.mayPause;
    while (waits || !handoff.isFull) {
      if (handoff.isFull) (this.#spool ??= new Spool(part.task)).writer.write(handoff.take());
      const step = this.#cursor.next();
      if (step.done) break;
      waits ||= step.value !== undefined;
      yield step.value;
    }
    if (this.#spool) this.#cursor = emitRecords(part, this.#spool.batches(), handoff.put, ONE);
  }

  next(): IteratorResult<unknown, undefined> {
    const pause = this.#advance();
    if (pause === undefined) return this.#result();
    pause.catch(() => {});
    const error = new RecordError(`A function before ${this.#part.node.callSite} returns a promise; declare it async`);
    this.#part.task.fail(error);
    throw error;
  }

  [Symbol.asyncIterator](): AsyncIterator<unknown, undefined> {
    const read = async (): Promise<IteratorResult<unknown, undefined>> => {
      try {
        for (let pause; (pause = this.#advance());) await pause;
      } catch (error) {
        this.#part.task.fail(error);
        throw error;
      }
      return this.#result();
    };
    // Several loops may share the input, and the cursor must not run on while one of them waits.
    return { next: () => (this.#lastRead = this.#lastRead.then(read)) as ReturnType<typeof read> };
  }

  close(): void {
    this.#cursor.return();
    this.#spool?.[Symbol.dispose]();
  }

  #advance(): Pause {
    try {
      while (!this.#handoff.isFull) {
        const step = this.#cursor.next();
        if (step.done || step.value) return step.value ?? undefined;
      }
      return undefined;
    } catch (error) {
      // The user's code may catch this, and would then see a partition that ends early.
      this.#part.task.fail(error);
      throw error;
    }
  }

  #result(): IteratorResult<unknown, undefined> {
    const { failure } = this.#part.task;
    if (failure) throw failure.error;
    return this.#handoff.isFull ? { done: false, value: this.#handoff.take() } : { done: true, value: undefined };
  }
}
