import { key, optionalKey } from '../key.ts';
import { parse } from '../values.ts';

export const applicationKeys = {
  'spark.app.name': optionalKey(parse.text, "The application's name. Unset: the job file's name."),
  'spark.master': key(parse.text, 'local[*]', 'Where tasks run.'),
  'spark.local.dir': optionalKey(parse.text, "The folder for scratch files. Unset: the system's temporary folder."),
  'spark.default.parallelism': optionalKey(
    parse.integer(1),
    "Partitions of `parallelize` and of shuffles that name no count. Unset: the cores, and the largest input's count.",
  ),
  'spark.redaction.regex': key(
    parse.pattern,
    '(?i)secret|password|token|access[.]?key',
    'Settings whose key or value matches are hidden in logs, statuses and pages.',
  ),
};
