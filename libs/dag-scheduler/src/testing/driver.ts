import { Conf, type Settings } from '@firesteel/config';
import type { EventOf, EventType } from '@firesteel/events';
import type { LineageNode } from '@firesteel/rdd';
import { expect, onTestFinished } from 'vitest';
import { Scheduler } from '../index.ts';
import type { JobSubmitted, LaunchTask, SchedulerEffect, SchedulerEvent, TaskOutcome } from '../index.ts';
import { callSite } from './lineage.ts';

type EffectOf<Type> = Extract<SchedulerEffect, { type: Type }>;
type Options = Partial<ConstructorParameters<typeof Scheduler>[0]>;

/** A shell whose clock and tasks the test moves by hand. When the test ends, it checks that nothing has leaked. */
export class Driver {
  readonly scheduler: Scheduler;
  readonly effects: SchedulerEffect[] = [];
  /** In order of launch. */
  running: LaunchTask[] = [];
  now = 0;
  #wakeTime = Infinity;
  #nextJobId = 0;

  /** Executors are written `id@host/rack:cores`. Without a host, each has its own; without cores, it has one. */
  constructor(executors: string[] = ['a:8'], settings: Settings = {}, options: Options = {}) {
    this.scheduler = new Scheduler({ conf: new Conf(settings), seed: 1, ...options });
    for (const executor of executors) this.addExecutor(executor);
    onTestFinished(() => this.#checkForLeaks());
  }

  send(event: SchedulerEvent) {
    const effects = this.scheduler.step(event, this.now);
    for (const effect of effects) {
      this.effects.push(effect);
      if (effect.type === 'launchTask') this.running.push(effect);
      if (effect.type === 'wakeAt') this.#wakeTime = effect.time;
    }
    return effects;
  }

  addExecutor(text: string) {
    const [, executorId, host = `host-${executorId}`, rack, cores = 1] =
      /^(\w+)(?:@(\w+))?(?:\/(\w+))?(?::(\d+))?$/.exec(text)!;
    this.send({ type: 'executorAdded', executorId, host, rack, cores: Number(cores) });
  }

  loseExecutor(executorId: string, causedByApp = false) {
    this.running = this.running.filter((task) => task.executorId !== executorId);
    this.send({ type: 'executorLost', executorId, reason: 'gone', causedByApp });
  }

  submit(rdd: LineageNode, more: Partial<JobSubmitted> = {}) {
    const jobId = this.#nextJobId++;
    const partitions = Array.from({ length: rdd.numPartitions }, (_, partition) => partition);
    this.send({ type: 'jobSubmitted', jobId, rdd, partitions, callSite, properties: {}, restartable: true, ...more });
    return jobId;
  }

  /** Lets time pass, with the ticks that the scheduler asks for and no others. */
  wait(ms: number) {
    const end = this.now + ms;
    while (this.#wakeTime <= end) {
      this.now = Math.max(this.now, this.#wakeTime);
      this.#wakeTime = Infinity;
      this.send({ type: 'tick' });
    }
    this.now = end;
  }

  /** The newest running task for a partition. */
  task(stageId: number, partition: number) {
    const task = this.running.findLast((other) => other.stageId === stageId && other.partition === partition);
    if (!task) throw new Error(`Partition ${partition} of stage ${stageId} is not running: ${this.active.join(', ')}`);
    return task;
  }

  /** The running tasks as `stage.attempt:partition`, sorted. */
  get active() {
    return this.running.map(label).sort();
  }

  get launched() {
    return this.of('launchTask').map(label);
  }

  began({ stageId, stageAttempt }: LaunchTask) {
    return this.of('stageBegan').findLast((began) => began.stageId === stageId && began.stageAttempt === stageAttempt)!;
  }

  end(task: LaunchTask, outcome: TaskOutcome, more = {}) {
    this.running = this.running.filter((other) => other !== task);
    return this.send({ type: 'taskEnded', taskId: task.taskId, outcome, ...more });
  }

  /** The task's result and its accumulator updates are both its label, unless others are given. */
  succeed(
    task: LaunchTask,
    { checksum = 0, bytes = [] as number[], result = label(task) as unknown, resultBytes = 1 } = {},
  ) {
    const { executorId, taskId } = task;
    const accumulatorUpdates = label(task);
    if (!this.began(task).shuffle) return this.end(task, { kind: 'result', result, resultBytes, accumulatorUpdates });
    const status = {
      executorId,
      taskId,
      checksum,
      bytesByReducer: bytes.length ? Float32Array.from(bytes) : undefined,
    };
    return this.end(task, { kind: 'mapOutput', status, accumulatorUpdates });
  }

  fail(task: LaunchTask, error = new Error('boom'), retryable = true) {
    return this.end(task, { kind: 'exception', error, retryable, className: error.name, description: error.message });
  }

  /** The task cannot read one map's output of the first shuffle that it was given. */
  failFetch(task: LaunchTask, mapIndex = 0) {
    const [[shuffleId, statuses]] = this.began(task).mapOutputs;
    const { executorId } = statuses[mapIndex];
    return this.end(task, { kind: 'fetchFailed', shuffleId, mapIndex, executorId, message: 'no file' });
  }

  /** The task stores its partition of a persisted RDD. */
  cache(task: LaunchTask, { id: rddId }: LineageNode) {
    const block = { rddId, version: this.began(task).cacheVersions.get(rddId)!, partition: task.partition };
    this.send({ type: 'blockCached', executorId: task.executorId, ...block });
    return block;
  }

  /** Lets the tasks that are running now succeed. */
  succeedRunning(options?: Parameters<Driver['succeed']>[1]) {
    for (const task of this.running.slice()) this.succeed(task, options);
  }

  /** Lets tasks succeed until none is left. */
  finish(options?: Parameters<Driver['succeed']>[1]) {
    while (this.running.length > 0) this.succeedRunning(options);
  }

  of<Type extends SchedulerEffect['type']>(type: Type) {
    return this.effects.filter((effect): effect is EffectOf<Type> => effect.type === type);
  }

  posted<Type extends EventType>(type: Type) {
    return this.of('listenerEvent')
      .map(({ event }) => event)
      .filter((event): event is EventOf<Type> => event.type === type);
  }

  /** `succeeded`, the failure's message, or undefined while the job runs. */
  outcome(jobId: number) {
    if (this.of('jobSucceeded').some((effect) => effect.jobId === jobId)) return 'succeeded';
    return this.of('jobFailed').find((effect) => effect.jobId === jobId)?.message;
  }

  /** The results that a caller holds, by output index. A second delivery is an error. */
  results(jobId: number) {
    let results: unknown[] = [];
    for (const effect of this.effects) {
      if (effect.type === 'restartResults' && effect.jobId === jobId) results = [];
      if (effect.type !== 'deliverResult' || effect.jobId !== jobId) continue;
      expect(results[effect.outputIndex]).toBeUndefined();
      results[effect.outputIndex] = effect.result;
    }
    return results;
  }

  get merged() {
    return this.of('mergeAccumulators')
      .map(({ updates }) => updates as string)
      .sort();
  }

  get killed() {
    const killedIds = new Set(this.of('killTask').map(({ taskId }) => taskId));
    return this.running
      .filter(({ taskId }) => killedIds.has(taskId))
      .map(label)
      .sort();
  }

  #checkForLeaks() {
    this.send({ type: 'cancel', target: { kind: 'all' } });
    expect(this.killed).toEqual(this.active);
    for (const task of this.running) this.end(task, { kind: 'killed' });
    const sizes = Object.entries(this.scheduler.tableSizes());
    expect(sizes.filter(([table, size]) => size > 0 && table !== 'shuffles' && table !== 'caches')).toEqual([]);
    expect(this.of('stageDrained').length).toBe(this.of('stageBegan').length);
    expect(this.posted('stageCompleted').length).toBe(this.posted('stageSubmitted').length);
    expect(this.posted('taskEnd').length).toBe(this.posted('taskStart').length);
    expect(this.posted('jobEnd').length).toBe(this.posted('jobStart').length);
  }
}

function label({ stageId, stageAttempt, partition }: LaunchTask) {
  return `${stageId}.${stageAttempt}:${partition}`;
}
