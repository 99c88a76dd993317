import { key, optionalKey } from '../key.ts';
import { parse, type Parser } from '../values.ts';

/** Splits at spaces outside quotes. No shell sees the words, so nothing else is special. */
const words: Parser<string[]> = (value) => {
  const quoted = /"([^"]*)"|'([^']*)'/g;
  if (/["']/.test(value.replaceAll(quoted, ''))) throw new Error('expected a closing quote');
  return (value.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? []).map((word) => word.replaceAll(quoted, '$1$2'));
};

export const managerKeys = {
  'spark.executor.memoryOverhead': optionalKey(
    parse.bytes('m'),
    'Memory that a manager is asked for beyond `spark.executor.memory`. Unset: a tenth of that, and at least 384m.',
  ),
  'spark.executor.firesteelCommand': optionalKey(
    words,
    "The words that run `firesteel` on the manager's machines. Unset: `firesteel` on Kubernetes, and elsewhere Node and Firesteel at the driver's paths.",
  ),

  'spark.slurm.partition': optionalKey(parse.text, "The partition of the executors' jobs. Unset: Slurm's default."),
  'spark.slurm.account': optionalKey(parse.text, "The account that they are charged to. Unset: Slurm's default."),
  'spark.slurm.time': optionalKey(
    parse.text,
    "Their time limit as `sbatch` takes it, such as `2:00:00`. Unset: the partition's default.",
  ),
  'spark.slurm.options': key(words, '', 'More options for `sbatch`, or for `srun` inside an allocation.'),
  'spark.slurm.useAllocation': key(
    parse.boolean,
    'true',
    'Whether a driver inside an allocation runs its executors there, or submits jobs for them.',
  ),
  'spark.slurm.logDir': optionalKey(
    parse.text,
    "A folder that the nodes share, in which the jobs' logs are kept. Unset: they are in `$FIRESTEEL_HOME/slurm` until the application ends.",
  ),
  'spark.slurm.pollInterval': key(parse.duration('s'), '5s', 'How often `squeue` is asked about the jobs.'),

  'spark.apacheSpark.submit': optionalKey(
    parse.text,
    'The path of `spark-submit`. Unset: the one in `$SPARK_HOME/bin`, or else on `PATH`.',
  ),
  'spark.yarn.queue': optionalKey(parse.text, "The YARN queue. Unset: Spark's default."),

  'spark.kubernetes.context': optionalKey(
    parse.text,
    "The kubeconfig context whose credentials are used. Unset: one whose server is the master, or the pod's service account.",
  ),
  'spark.kubernetes.namespace': optionalKey(
    parse.text,
    "The executors' namespace. Unset: the context's, or `default`.",
  ),
  'spark.kubernetes.container.image': optionalKey(
    parse.text,
    "An image with the driver's version of Firesteel. Unset: the pod template's.",
  ),
  'spark.kubernetes.executor.container.image': optionalKey(parse.text, 'The same, and it wins.'),
  'spark.kubernetes.container.image.pullPolicy': optionalKey(
    parse.oneOf('Always', 'IfNotPresent', 'Never'),
    "When the image is pulled. Unset: the template's or Kubernetes' default.",
  ),
  'spark.kubernetes.container.image.pullSecrets': key(parse.list, '', 'Secrets for pulling it.'),
  'spark.kubernetes.authenticate.executor.serviceAccountName': optionalKey(
    parse.text,
    "The executors' service account. Unset: the next setting, or the template's. With none, no token is mounted.",
  ),
  'spark.kubernetes.authenticate.driver.serviceAccountName': optionalKey(
    parse.text,
    'The service account that executors fall back on, as in Spark.',
  ),
  'spark.kubernetes.executor.podTemplateFile': optionalKey(
    parse.text,
    'A Pod in YAML or JSON that executors build on.',
  ),
  'spark.kubernetes.executor.podTemplateContainerName': optionalKey(
    parse.text,
    "The template's container that runs the executor. Unset: the first.",
  ),
  'spark.kubernetes.executor.request.cores': optionalKey(
    parse.text,
    "An executor's CPU request, such as `500m`. Unset: `spark.executor.cores`.",
  ),
  'spark.kubernetes.executor.limit.cores': optionalKey(parse.text, "Its CPU limit. Unset: the template's, or none."),
  'spark.kubernetes.driver.pod.name': optionalKey(
    parse.text,
    'The pod that the driver runs in. Deleting it then deletes the executors.',
  ),
};
