import { Driver } from './driver.ts';
import { rdd, shuffled } from './lineage.ts';

/** A source whose partitions run on these executors, when each has a host of its own. */
export const on = (executors: string[], more = {}) =>
  rdd(executors.length, [], { preferredLocations: (partition) => [`host-${executors[partition]}`], ...more });

/** Two maps, on a and b, have finished, and the reducers are running. */
export function reducing({ reducers = 3, source = {}, job = {}, settings = {} } = {}) {
  const driver = new Driver(['a:4', 'b:4'], settings);
  const reduced = shuffled(on(['a', 'b'], source), reducers);
  const jobId = driver.submit(reduced, job);
  driver.succeedRunning();
  return { driver, reduced, job: jobId };
}
