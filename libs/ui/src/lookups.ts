// The records that a URL names. The messages are those of Spark's API.
import type { Executor, Job, PersistedRdd, Stage, StatusStore } from '@firesteel/status-store';
import type { ApplicationView } from './application.ts';
import type { Controls } from './controls.ts';
import { refuse } from './http.ts';

export function findJob({ work }: StatusStore, id: number): Job {
  return work.jobs.get(id) ?? refuse(404, `unknown job: ${id}`);
}

export function findAttempts({ work }: StatusStore, stageId: number): Stage[] {
  const attempts = work.attemptsOf(stageId);
  return attempts.length > 0 ? attempts : refuse(404, `unknown stage: ${stageId}`);
}

export function findStage(store: StatusStore, stageId: number, attemptId: number): Stage {
  const known = findAttempts(store, stageId).map(({ info }) => info.attemptId);
  const stage = store.work.stage(stageId, attemptId);
  return stage ?? refuse(404, `unknown attempt for stage ${stageId}.  Found attempts: [${known.join()}]`);
}

export function findRdd({ cache }: StatusStore, id: number): PersistedRdd {
  return cache.rdds.get(id) ?? refuse(404, `no rdd found w/ id ${id}`);
}

export function findExecutor({ executors }: StatusStore, id: string): Executor {
  return executors.get(id) ?? refuse(404, `unknown executor: ${id}`);
}

/** The controls, if this UI may look into task processes. */
export function inspector({ live }: ApplicationView): Controls {
  if (!live) return refuse(404, 'Thread dumps and flame graphs need a running application');
  return live.canInspect ? live.controls : refuse(403, 'spark.ui.threadDumpsEnabled is false');
}

/** Newest first. */
export function allJobs({ work }: StatusStore): Job[] {
  return [...work.jobs.values()].sort((a, b) => b.id - a.id);
}
