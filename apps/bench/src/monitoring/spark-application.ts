import { join } from 'node:path';
import { sparkSubmit } from '../../../e2e/src/monitoring/testing/spark.ts';

export function startManyTasksOnSpark(
  tasks: number,
  settings: Record<string, string>,
  ...args: string[]
): ReturnType<typeof sparkSubmit> {
  const common = {
    'spark.master': 'local[2]',
    'spark.ui.port': '0',
    'spark.driver.memory': '4g',
    // With its default, Spark drops events of this job, and its counts are wrong.
    'spark.scheduler.listenerbus.eventqueue.capacity': String(tasks * 3),
  };
  return sparkSubmit(join(import.meta.dirname, 'many_tasks.py'), { ...common, ...settings }, [String(tasks), ...args]);
}
