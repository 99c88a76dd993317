import type { Task } from '@firesteel/status-store';
import type { TaskEnd, TaskMetrics } from '@firesteel/events';

/** A time as Spark's API writes it. */
export function apiTime(time: number | undefined): string | undefined {
  return time === undefined ? undefined : new Date(time).toISOString().replace('Z', 'GMT');
}

/** The order of Java's strings. */
export function byText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function sum(values: Iterable<number>): number {
  return Iterator.from(values).reduce((total, value) => total + value, 0);
}

/** Spark's quantiles: for each, the value at that share of the first `count` sorted ones, with no interpolation. */
export function quantilesOf(values: readonly number[], quantiles: readonly number[], count = values.length): number[] {
  const sorted = new Float64Array(values).sort();
  return quantiles.map((quantile) => sorted[Math.min(Math.floor(quantile * count), count - 1)] ?? 0);
}

export function shuffleReadBytes(metrics: TaskMetrics): number {
  return metrics.shuffleLocalBytesRead + metrics.shuffleRemoteBytesRead;
}

export function durationOf({ time, task }: TaskEnd): number {
  return time - task.launchTime;
}

export function taskDuration({ info, end }: Task, now: number): number {
  return end ? durationOf(end) : Math.max(now - info.launchTime, 0);
}

export function gettingResultTime({ time, gettingResultTime: start }: TaskEnd): number {
  return start === undefined ? 0 : time - start;
}

/** The part of a task's duration that it spent neither in its executor nor sending its result. */
export function schedulerDelay(end: TaskEnd): number {
  const { metrics } = end;
  const inExecutor = metrics
    ? metrics.executorRunTime + metrics.executorDeserializeTime + metrics.resultSerializationTime
    : 0;
  return Math.max(durationOf(end) - inExecutor - gettingResultTime(end), 0);
}
