import type { TaskEnd, TaskMetrics } from '@firesteel/events';
import type { Stage } from '@firesteel/status-store';
import { durationOf, quantilesOf, shuffleReadBytes } from './measures.ts';
import { bytes, count, duration, percent, plural } from './parts/format.ts';

export interface Finding {
  kind: 'skew' | 'stragglers' | 'spill' | 'gc' | 'fetchWait' | 'retries' | 'tinyTasks' | 'fewTasks' | 'largeResults';
  title: string;
  evidence: string;
  advice: string;
}

/** A loss of less time than this is not worth a reader's attention. */
const NOTICEABLE_MS = 500;
/** How many times the median makes an outlier. */
const OUTLIER_FACTOR = 3;
const HIGH_SHARE = 0.1;
const TINY_TASK_MS = 10;
const MANY_TASKS = 1000;
const LARGE_RESULTS_BYTES = 256 * 1024 ** 2;

interface Evidence {
  stage: Stage;
  successes: TaskEnd[];
  medianMs: number;
  cores: number;
}

// The lower median, so that one of two tasks can stand out.
const medianOf = (values: number[]): number => quantilesOf(values, [0.4999])[0];

/** Without the start of its process, which makes each slot's first task look slow. */
const workTime = (end: TaskEnd): number => end.metrics?.executorRunTime ?? durationOf(end);

const DATA_SIZES: { of: (metrics: TaskMetrics) => number; show: (size: number) => string }[] = [
  { of: (metrics) => metrics.inputRecords + metrics.shuffleReadRecords, show: (size) => plural(size, 'record') },
  { of: (metrics) => metrics.inputBytes + shuffleReadBytes(metrics), show: bytes },
];

function outliers({ stage, successes, medianMs }: Evidence): Finding | undefined {
  const slow = successes.filter((end) => workTime(end) > Math.max(medianMs * OUTLIER_FACTOR, medianMs + NOTICEABLE_MS));
  if (slow.length === 0) return undefined;
  const slowest = slow.reduce((a, b) => (workTime(b) > workTime(a) ? b : a));
  const times = `ran for ${duration(workTime(slowest))}, and the median task for ${duration(medianMs)}`;
  const task = `Task ${slowest.task.taskId} (partition ${slowest.task.partitionId})`;
  for (const { of, show } of DATA_SIZES) {
    const sizeOf = ({ metrics }: TaskEnd): number => (metrics ? of(metrics) : 0);
    const median = medianOf(successes.map(sizeOf));
    if (sizeOf(slowest) <= median * OUTLIER_FACTOR) continue;
    return {
      kind: 'skew',
      title: 'The data is skewed',
      evidence: `${task} read ${show(sizeOf(slowest))} against a median of ${show(median)}. It ${times}.`,
      advice:
        stage.metrics.shuffleReadRecords > 0
          ? 'Look for a hot key with countByKey on a sample. Use reduceByKey instead of groupByKey, broadcast the small side of a join, or add a random suffix to the hot key and combine twice.'
          : 'Split the largest input files (a gzip file is one task), or repartition after reading.',
    };
  }
  const [host, ...otherHosts] = new Set(slow.map((end) => end.task.host));
  const isOneMachine = otherHosts.length === 0 && slow.length > 1 && successes.some((end) => end.task.host !== host);
  return {
    kind: 'stragglers',
    title: slow.length === 1 ? 'One task straggled' : `${count(slow.length)} tasks straggled`,
    evidence: `${task} ${times}, though it did not read much more.${isOneMachine ? ` All slow tasks ran on ${host}.` : ''}`,
    advice: isOneMachine
      ? 'Check the load and the disks of that machine. With spark.speculation=true, slow tasks get a second copy elsewhere.'
      : 'Some records may cost more than others: take a flame graph of such a task while it runs. If the cause is outside the job, set spark.speculation=true.',
  };
}

function spill({ stage: { metrics } }: Evidence): Finding | undefined {
  if (metrics.diskBytesSpilled === 0) return undefined;
  return {
    kind: 'spill',
    title: 'Tasks spilled to disk',
    evidence: `They ran out of memory for their data, and wrote ${bytes(metrics.diskBytesSpilled)} of it to disk.`,
    advice: 'Use more partitions, so that each is smaller, or raise spark.executor.memory.',
  };
}

function shareOfRunTime(time: number, { executorRunTime }: TaskMetrics): string | undefined {
  if (time < NOTICEABLE_MS || time < executorRunTime * HIGH_SHARE) return undefined;
  return `${duration(time)}, which is ${percent(Math.min(time / executorRunTime, 1))} of the tasks' time`;
}

function garbageCollection({ stage: { metrics } }: Evidence): Finding | undefined {
  const share = shareOfRunTime(metrics.gcTime, metrics);
  if (share === undefined) return undefined;
  return {
    kind: 'gc',
    title: 'Much time went to garbage collection',
    evidence: `It took ${share}.`,
    advice:
      'Raise spark.executor.memory, use more partitions, or keep fewer objects alive: reduceByKey instead of groupByKey, and generators instead of arrays in mapPartitions.',
  };
}

function fetchWait({ stage: { metrics } }: Evidence): Finding | undefined {
  const share = shareOfRunTime(metrics.shuffleFetchWaitTime, metrics);
  if (share === undefined) return undefined;
  return {
    kind: 'fetchWait',
    title: 'Tasks waited for shuffle data',
    evidence: `They waited for ${share}.`,
    advice: 'Shuffle less: filter and drop fields before the shuffle. Then check the network between the executors.',
  };
}

function retries({ stage: { tasks, status } }: Evidence): Finding | undefined {
  if (tasks.FAILED === 0 || status === 'FAILED') return undefined;
  return {
    kind: 'retries',
    title: 'Tasks had to be run again',
    evidence: `${plural(tasks.FAILED, 'attempt')} failed. Whatever they did outside the job may have happened twice.`,
    advice: 'Read their errors under Failures.',
  };
}

function partitioning({ stage: { info }, successes, medianMs, cores }: Evidence): Finding | undefined {
  if (successes.length >= MANY_TASKS && medianMs < TINY_TASK_MS) {
    return {
      kind: 'tinyTasks',
      title: 'The tasks are tiny',
      evidence: `There are ${count(info.numTasks)}, and the median one ran for ${duration(medianMs)}, so much of the time goes to starting them.`,
      advice: 'Use fewer partitions, or coalesce. A few for each core are enough.',
    };
  }
  if (info.attemptId > 0 || info.numTasks * 2 > cores || medianMs < NOTICEABLE_MS * 4) return undefined;
  return {
    kind: 'fewTasks',
    title: 'Cores had nothing to do',
    evidence: `The stage has ${plural(info.numTasks, 'task')} for ${count(cores)} cores.`,
    advice: 'Ask for more partitions when reading or shuffling, or repartition.',
  };
}

function largeResults({ stage: { metrics } }: Evidence): Finding | undefined {
  if (metrics.resultSize < LARGE_RESULTS_BYTES) return undefined;
  return {
    kind: 'largeResults',
    title: 'Much data went to the driver',
    evidence: `The tasks returned ${bytes(metrics.resultSize)}.`,
    advice: 'Save the result to files, or use take or toLocalIterator instead of collect.',
  };
}

export function successesOf({ retainedTasks }: Stage): TaskEnd[] {
  const successes: TaskEnd[] = [];
  for (const { status, end } of retainedTasks.values()) if (status === 'SUCCESS') successes.push(end!);
  return successes;
}

/** What slowed a stage down, judged from its finished tasks. `cores` is how many the application has. */
export function findingsOf(stage: Stage, cores: number): Finding[] {
  const successes = successesOf(stage);
  const evidence = { stage, successes, cores, medianMs: medianOf(successes.map(workTime)) };
  const rules = [outliers, spill, garbageCollection, fetchWait, retries, partitioning, largeResults];
  return rules.flatMap((rule) => rule(evidence) ?? []);
}
