import { SparkContext, type ContextOptions, type JobError } from 'firesteel';
import { afterAll } from 'vitest';

export function createContext(master = 'local[2]', conf: ContextOptions['conf'] = {}): Promise<SparkContext> {
  return SparkContext.create({ master, conf: { 'spark.ui.enabled': 'false', ...conf } });
}

/** A context for all the tests of a file. */
export async function sharedContext(...args: Parameters<typeof createContext>): Promise<SparkContext> {
  const sc = await createContext(...args);
  afterAll(() => sc.stop());
  return sc;
}

/** What a step throws or rejects with. */
export async function failureOf(step: () => unknown): Promise<JobError> {
  const outcome = await Promise.try(step).then(
    (value) => ({ value }),
    (error) => ({ error }),
  );
  if ('error' in outcome) return outcome.error;
  throw new Error('Expected a failure', { cause: outcome.value });
}
