import { recordCodec } from '@firesteel/closures';
import type { AccumulableInfo } from '@firesteel/events';
import type { Accumulator } from '@firesteel/rdd';
import { decodeRecords, snapshot } from '@firesteel/records';

type AnyAccumulator = Accumulator<never, unknown>;
export type AccumulatorUpdates = [id: number, part: unknown][];

/** The driver's accumulators, for as long as anything can read them. */
export class Accumulators {
  readonly #byId = new Map<number, WeakRef<AnyAccumulator>>();
  #shown = new WeakMap<AnyAccumulator, AnyAccumulator>();
  readonly #forgotten = new FinalizationRegistry<number>((id) => this.#byId.delete(id));

  register(accumulator: AnyAccumulator): void {
    this.#byId.set(accumulator.spec.id, new WeakRef(accumulator));
    this.#forgotten.register(accumulator, accumulator.spec.id);
  }

  /** Lets the totals that listeners see start again from the real ones. */
  jobsEnded(): void {
    this.#shown = new WeakMap();
  }

  decode(bytes: Uint8Array): AccumulatorUpdates {
    return decodeRecords(bytes, recordCodec);
  }

  merge(updates: AccumulatorUpdates): void {
    for (const [id, part] of updates) {
      const accumulator = this.#byId.get(id)?.deref();
      try {
        accumulator?.merge(part);
      } catch (error) {
        accumulator!.spoil(error);
      }
    }
  }

  /** The named ones among a successful task's updates, with what all such tasks have reported so far. */
  describe(updates: AccumulatorUpdates): AccumulableInfo[] {
    return updates.flatMap(([id, part]) => {
      const accumulator = this.#byId.get(id)?.deref();
      if (!accumulator?.name) return [];
      try {
        // The real total may wait for the job's end, in case of a rollback.
        const shown = this.#shown.getOrInsertComputed(accumulator, () => accumulator.copy());
        shown.merge(snapshot(part, recordCodec));
        return { id, name: accumulator.name, update: shown.describe(part), value: shown.describe() };
      } catch {
        return []; // The real merge reports it.
      }
    });
  }
}
