import type { AccumulableInfo, ListenerEvent } from '../events.ts';

/** Spark reads a stage's accumulators from the stage's end alone, so they are carried there from its tasks. */
export class StageAccumulators {
  readonly #latestByStage = new Map<string, Map<number, AccumulableInfo>>();

  /** Gives the event as it is to be logged. */
  complete(event: ListenerEvent): ListenerEvent {
    if (event.type === 'taskEnd' && event.accumulables) {
      const latest = this.#latestByStage.get(`${event.stageId}.${event.stageAttemptId}`);
      for (const { id, name, value } of event.accumulables) latest?.set(id, { id, name, value });
    }
    if (event.type !== 'stageSubmitted' && event.type !== 'stageCompleted') return event;

    const key = `${event.stage.stageId}.${event.stage.attemptId}`;
    const latest = this.#latestByStage.get(key);
    if (event.type === 'stageSubmitted') this.#latestByStage.set(key, new Map());
    else this.#latestByStage.delete(key);
    return latest?.size ? { ...event, stage: { accumulables: [...latest.values()], ...event.stage } } : event;
  }
}
