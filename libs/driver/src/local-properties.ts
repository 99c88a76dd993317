import { AsyncLocalStorage } from 'node:async_hooks';
import type { Properties } from '@firesteel/events';

export const JOB_GROUP = 'spark.jobGroup.id';
export const JOB_DESCRIPTION = 'spark.job.description';
export const JOB_TAGS = 'spark.job.tags';

export function tagsOf(properties: Properties): string[] {
  return properties[JOB_TAGS]?.split(',') ?? [];
}

/** Properties that follow the async context, as Spark's follow the thread. Concurrent requests never mix them. */
export class LocalProperties {
  readonly #storage = new AsyncLocalStorage<Properties>({ defaultValue: {} });

  /** Never changed afterwards. */
  get current(): Properties {
    return this.#storage.getStore()!;
  }

  /** A null value removes its key. */
  update(changes: Record<string, string | null>): void {
    const entries = Object.entries({ ...this.current, ...changes }).filter(([, value]) => value != null);
    this.#storage.enterWith(Object.fromEntries(entries.map(([key, value]) => [key, String(value)])));
  }
}
