import { Conf } from '@firesteel/config';
import type {
  EnvironmentUpdate,
  Excluded,
  ExecutorMetricsUpdate,
  ListenerEvent,
  ResourceProfileAdded,
  StageInfo,
} from '@firesteel/events';
import { blocksOf, CacheStatus, sizeOf } from './cache-status.ts';
import { ExecutorStatus } from './executor-status.ts';
import type { Application, JobStatus } from './records.ts';
import { countEndOnExecutor, executorInStage, raisePeaks } from './task-accounting.ts';
import { WorkStatus } from './work-status.ts';

/** One application's state, as a fold over its events. It has no clock and does no I/O. */
export class StatusStore {
  application: Application | undefined;
  environment: EnvironmentUpdate | undefined;
  readonly resourceProfiles = new Map<number, ResourceProfileAdded>();
  readonly work: WorkStatus;
  readonly executors: ExecutorStatus;
  readonly cache = new CacheStatus();
  #version: string | undefined;

  constructor(conf: Conf = new Conf()) {
    this.work = new WorkStatus(conf);
    this.executors = new ExecutorStatus(conf.get('spark.ui.retainedDeadExecutors'));
  }

  apply(event: ListenerEvent): void {
    switch (event.type) {
      case 'taskStart': {
        const executor = this.executors.active.get(event.task.executorId);
        if (executor) {
          executor.tasks.RUNNING++;
          executor.totalTasks++;
        }
        return this.work.startTask(event);
      }
      case 'taskEnd': {
        const executor = this.executors.active.get(event.task.executorId);
        if (executor) countEndOnExecutor(executor, event);
        return this.work.endTask(event);
      }
      case 'jobStart':
        return this.work.startJob(event);
      case 'jobEnd':
        return this.work.endJob(event);
      case 'stageSubmitted':
        for (const rdd of event.stage.rdds) this.cache.register(rdd);
        return this.work.submitStage(event);
      case 'stageCompleted':
        return this.#completeStage(event.stage);
      case 'blockUpdated': {
        const executor = this.executors.active.get(event.blockManager.executorId);
        return executor && this.cache.update(executor, event);
      }
      case 'unpersistRdd':
        return this.cache.unpersist(event.rddId);
      case 'executorAdded':
        return this.executors.add(event);
      case 'blockManagerAdded':
        return this.executors.addBlockManager(event);
      case 'executorRemoved': {
        const executor = this.executors.remove(event);
        return executor && this.cache.forget(executor);
      }
      case 'excluded':
        return this.#exclude(event);
      case 'unexcluded':
        for (const executor of this.executors.matching(event.target)) executor.isExcluded = false;
        return;
      case 'executorMetricsUpdate':
        return this.#raisePeaks(event);
      default:
        return this.#describeApplication(event);
    }
  }

  /** Newest first. Without a group: the jobs that have none. */
  getJobIdsForGroup(group?: string | null): number[] {
    const jobs = this.work.jobs.values().filter((job) => job.group === (group ?? undefined));
    return jobs
      .map(({ id }) => id)
      .toArray()
      .reverse();
  }

  getJobInfo(jobId: number): { jobId: number; stageIds: number[]; status: JobStatus } | null {
    const job = this.work.jobs.get(jobId);
    return job ? { jobId, stageIds: [...job.stageIds], status: job.status } : null;
  }

  /** How much of a persisted RDD is cached. */
  getCachedSize(rddId: number): { numCachedPartitions: number; memSize: number; diskSize: number } {
    const rdd = this.cache.rdds.get(rddId);
    const { memory, disk } = sizeOf(rdd ? blocksOf(rdd) : []);
    return { numCachedPartitions: rdd?.partitions.size ?? 0, memSize: memory, diskSize: disk };
  }

  #describeApplication(event: ListenerEvent): void {
    if (event.type === 'logStart') this.#version = event.version;
    else if (event.type === 'environmentUpdate') this.environment = event;
    else if (event.type === 'resourceProfileAdded') this.resourceProfiles.set(event.id, event);
    else if (event.type === 'applicationEnd' && this.application) this.application.endTime = event.time;
    else if (event.type === 'applicationStart') {
      const { appId: id, attemptId, appName: name, user, time: startTime, driverLogs } = event;
      this.application = { id, attemptId, name, user, startTime, version: this.#version };
      const driver = this.executors.active.get('driver');
      if (driver && driverLogs) driver.logUrls = driverLogs;
    }
  }

  #completeStage(info: StageInfo): void {
    for (const [id, { isExcluded }] of this.work.completeStage(info)?.executors ?? []) {
      if (isExcluded) this.executors.active.get(id)?.excludedInStages.delete(info.stageId);
    }
  }

  #exclude({ target, stage: attempt }: Excluded): void {
    const stage = attempt && this.work.stage(attempt.stageId, attempt.attemptId);
    for (const executor of this.executors.matching(target)) {
      if (attempt) executor.excludedInStages.add(attempt.stageId);
      else executor.isExcluded = true;
      if (stage?.isSettled === false) executorInStage(stage, executor.id).isExcluded = true;
    }
  }

  #raisePeaks({ executorId, updates }: ExecutorMetricsUpdate): void {
    const executor = this.executors.get(executorId);
    for (const { stageId, stageAttemptId, executorMetrics } of updates) {
      if (executor) raisePeaks(executor, executorMetrics);
      const stage = this.work.stage(stageId, stageAttemptId);
      if (!stage || stage.isSettled) continue;
      raisePeaks(stage, executorMetrics);
      raisePeaks(executorInStage(stage, executorId), executorMetrics);
    }
  }
}
