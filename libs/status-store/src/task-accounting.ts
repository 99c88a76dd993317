// How one task's start and end change the totals of its stage, its jobs and its executor.
import {
  addTaskMetrics,
  taskErrorMessage,
  taskOutcome,
  type ExecutorMetrics,
  type TaskEnd,
  type TaskInfo,
} from '@firesteel/events';
import { IndexSet } from './index-set.ts';
import { StageExecutor, type Executor, type Peaks, type Stage, type TaskCounts } from './records.ts';

const newStageExecutor = (): StageExecutor => new StageExecutor();
const newIndexSet = (): IndexSet => new IndexSet();

export function executorInStage(stage: Stage, executorId: string): StageExecutor {
  return stage.executors.getOrInsertComputed(executorId, newStageExecutor);
}

function increment<Key>(counts: Map<Key, number>, key: Key): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

export function raisePeaks(holder: { peaks: Peaks | undefined }, metrics: ExecutorMetrics | undefined): void {
  if (!metrics) return;
  const peaks = (holder.peaks ??= { ...metrics });
  for (const name in metrics) if (!(peaks[name] >= metrics[name])) peaks[name] = metrics[name];
}

export function countStart(stage: Stage, task: TaskInfo): void {
  stage.tasks.RUNNING++;
  if (task.speculative) stage.speculativeTasks.RUNNING++;
  stage.firstLaunchTime = Math.min(stage.firstLaunchTime ?? Infinity, task.launchTime);
  increment(stage.localities, task.locality);
  executorInStage(stage, task.executorId).tasks.RUNNING++;
  for (const job of stage.jobs) job.tasks.RUNNING++;
}

function countOutcome(counts: TaskCounts, { reason }: TaskEnd): void {
  counts[taskOutcome(reason)]++;
  if (reason.kind !== 'Resubmitted') counts.RUNNING--;
}

export function countEndOnExecutor(executor: Executor | StageExecutor, end: TaskEnd): void {
  countOutcome(executor.tasks, end);
  executor.taskTime += end.time - end.task.launchTime;
  if (end.metrics && end.reason.kind !== 'Resubmitted') addTaskMetrics(executor.metrics, end.metrics);
  raisePeaks(executor, end.executorMetrics);
}

export function countEnd(stage: Stage, end: TaskEnd): void {
  const { task, reason, metrics } = end;
  const outcome = taskOutcome(reason);
  const killReason = outcome === 'KILLED' ? taskErrorMessage(reason) : undefined;
  countOutcome(stage.tasks, end);
  if (task.speculative) countOutcome(stage.speculativeTasks, end);
  if (outcome === 'SUCCESS') stage.completedIndices.add(task.index);
  if (killReason !== undefined) increment(stage.killReasons, killReason);
  if (metrics && reason.kind !== 'Resubmitted') addTaskMetrics(stage.metrics, metrics);
  for (const { id, name, value } of end.accumulables ?? []) stage.accumulators.set(id, { id, name, value });
  raisePeaks(stage, end.executorMetrics);
  countEndOnExecutor(executorInStage(stage, task.executorId), end);
  for (const job of stage.jobs) {
    countOutcome(job.tasks, end);
    if (outcome === 'SUCCESS')
      job.completedIndicesByStage.getOrInsertComputed(end.stageId, newIndexSet).add(task.index);
    if (killReason !== undefined) increment(job.killReasons, killReason);
  }
}
