import { key, optionalKey } from '../key.ts';
import { parse } from '../values.ts';

export const schedulingKeys = {
  'spark.task.cpus': key(parse.integer(1), '1', 'Cores that each task takes.'),
  'spark.task.maxFailures': key(
    parse.integer(1),
    '4',
    'Failures of one task that fail its job. `local[N]` allows one and `local[N,F]` allows F, whatever this says.',
  ),
  'spark.driver.maxResultSize': key(
    parse.bytes(),
    '1g',
    "The most that one job's tasks may return to the driver. 0 sets no limit.",
  ),
  'spark.stage.maxConsecutiveAttempts': key(
    parse.integer(1),
    '4',
    'Attempts of one stage in a row that may fail to fetch their input before its jobs fail.',
  ),
  'spark.stage.maxAttempts': optionalKey(parse.integer(1), 'Attempts of one stage in all. Unset: no limit.'),
  'spark.scheduler.mode': key(parse.oneOf('FIFO', 'FAIR'), 'FIFO', 'How jobs that run at once share the cores.'),
  'spark.scheduler.allocation.file': optionalKey(
    parse.text,
    'An XML file that defines the pools of FAIR mode. Unset: every pool has weight 1 and no minimum share.',
  ),
  'spark.starvation.timeout': key(
    parse.duration(),
    '15s',
    'How long the first job waits for an executor before each warning.',
  ),
  'spark.locality.wait': key(
    parse.duration(),
    '3s',
    'How long tasks wait for a core near their data before they accept the next level: executor, host, rack, any.',
  ),
  'spark.locality.wait.process': optionalKey(
    parse.duration(),
    'The wait for the executor that caches the data. Unset: `spark.locality.wait`.',
  ),
  'spark.locality.wait.node': optionalKey(
    parse.duration(),
    'The wait for the host that has the data. Unset: `spark.locality.wait`.',
  ),
  'spark.locality.wait.rack': optionalKey(
    parse.duration(),
    'The wait for the rack that has the data. Unset: `spark.locality.wait`.',
  ),
  'spark.shuffle.reduceLocality.enabled': key(
    parse.boolean,
    'true',
    'Whether a reducer prefers the hosts that have a fifth or more of its input.',
  ),
  'spark.speculation': key(parse.boolean, 'false', 'Whether a slow task gets a second copy on another host.'),
  'spark.speculation.interval': key(parse.duration(), '100ms', 'How often slow tasks are looked for.'),
  'spark.speculation.quantile': key(
    parse.decimal(0, 1),
    '0.9',
    "The share of a stage's tasks that must succeed before any is copied.",
  ),
  'spark.speculation.multiplier': key(parse.decimal(), '3', 'How many times the median a task runs before it is slow.'),
  'spark.speculation.minTaskRuntime': key(parse.duration(), '100ms', 'No task is slow before it has run this long.'),
  'spark.excludeOnFailure.enabled': key(
    parse.boolean,
    'false',
    'Whether tasks avoid the executors and hosts on which tasks of their stage have failed.',
  ),
  'spark.excludeOnFailure.task.maxTaskAttemptsPerExecutor': key(
    parse.integer(1),
    '1',
    'Failures of a task on one executor after which it avoids that executor.',
  ),
  'spark.excludeOnFailure.task.maxTaskAttemptsPerNode': key(
    parse.integer(1),
    '2',
    'Failures of a task on one host after which it avoids that host.',
  ),
  'spark.excludeOnFailure.stage.maxFailedTasksPerExecutor': key(
    parse.integer(1),
    '2',
    'Different tasks that fail on one executor before their whole stage avoids it.',
  ),
  'spark.excludeOnFailure.stage.maxFailedExecutorsPerNode': key(
    parse.integer(1),
    '2',
    'Executors of one host that a stage avoids before it avoids the host.',
  ),
};
