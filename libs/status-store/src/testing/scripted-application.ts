import { Conf, type Settings } from '@firesteel/config';
import {
  emptyTaskMetrics,
  type RddInfo,
  type StageInfo,
  type TaskEndReason,
  type TaskInfo,
  type TaskMetrics,
} from '@firesteel/events';
import { StatusStore } from '../index.ts';

/** Plays the schedulers' part for a store, with a clock that the events advance. */
export class ScriptedApplication {
  readonly store: StatusStore;
  time = 1_800_000_000_000;
  #next = { job: 0, stage: 0, task: 0 };

  constructor(settings: Settings = {}, name = 'scripted') {
    this.store = new StatusStore(new Conf(settings));
    this.store.apply({ type: 'applicationStart', time: this.time, appId: 'app', appName: name, user: 'spark' });
    this.addExecutor('0');
  }

  addExecutor(executorId: string) {
    this.store.apply({ type: 'executorAdded', time: this.time, executorId, host: 'a', totalCores: 2 });
  }

  stage(numTasks: number, name = 'count at job.ts:1', rdds: RddInfo[] = []): StageInfo {
    return { stageId: this.#next.stage++, attemptId: 0, name, numTasks, rdds, parentIds: [] };
  }

  startJob(stages: StageInfo[], properties = {}) {
    const jobId = this.#next.job++;
    this.store.apply({ type: 'jobStart', time: this.time, jobId, stages, properties });
    return jobId;
  }

  endJob(jobId: number, message?: string) {
    this.store.apply({
      type: 'jobEnd',
      time: ++this.time,
      jobId,
      failure: message === undefined ? undefined : { message },
    });
  }

  submit(stage: StageInfo) {
    this.store.apply({ type: 'stageSubmitted', stage: { ...stage, submissionTime: this.time } });
  }

  complete(stage: StageInfo, failureReason?: string) {
    this.store.apply({ type: 'stageCompleted', stage: { ...stage, completionTime: ++this.time, failureReason } });
  }

  /** Starts a task, and returns the function that ends it. */
  launch({ stageId, attemptId }: StageInfo, index: number, more: Partial<TaskInfo> = {}) {
    const task: TaskInfo = {
      taskId: this.#next.task++,
      index,
      attempt: 0,
      partitionId: index,
      launchTime: this.time,
      executorId: '0',
      host: 'a',
      locality: 'NO_PREF',
      speculative: false,
      ...more,
    };
    const attempt = { stageId, stageAttemptId: attemptId, task };
    this.store.apply({ type: 'taskStart', ...attempt });
    return (reason: TaskEndReason = { kind: 'Success' }, metrics: Partial<TaskMetrics> = {}) => {
      this.time += metrics.executorRunTime ?? 1;
      this.store.apply({
        type: 'taskEnd',
        ...attempt,
        time: this.time,
        taskType: 'ResultTask',
        reason,
        metrics: { ...emptyTaskMetrics(), ...metrics },
      });
    };
  }

  /** Runs a job of one stage, with a task for each set of metrics. */
  run(tasks: Partial<TaskMetrics>[], properties = {}, stage = this.stage(tasks.length)) {
    const jobId = this.startJob([stage], properties);
    this.submit(stage);
    tasks.forEach((metrics, index) => this.launch(stage, index)(undefined, metrics));
    this.complete(stage);
    this.endJob(jobId);
    return this.store.work.stage(stage.stageId, 0)!;
  }
}
