import assert from 'node:assert/strict';
import type { CancelTarget, JobFailed, SchedulerEffect, SchedulerEvent } from '@firesteel/dag-scheduler';
import type { Tally } from './executors.ts';
import { allPartitions, CALL_SITE } from './lineage.ts';
import type { Dataset } from './workload.ts';
import type { World } from './world.ts';

/** `collect` can start over, `foreach` cannot, and `iterate` is one job for each partition, as `toLocalIterator` is. */
const ACTION_KINDS = ['collect', 'collect', 'foreach', 'iterate'] as const;

interface Action {
  readonly kind: (typeof ACTION_KINDS)[number];
  readonly dataset: Dataset;
  /** The partitions that no job has been submitted for. */
  readonly remaining: number[];
  readonly records: number[];
}

interface Job {
  readonly action: Action;
  readonly results: Map<number, number[]>;
}

export type Endings = Record<'succeeded' | JobFailed['kind'], number>;

const ascending = (records: readonly number[]): string => records.toSorted((a, b) => a - b).join(' ');

/** The user's side: runs actions, and checks every answer, error and accumulator against the plain model. */
export class Application {
  readonly endings: Endings = { succeeded: 0, cancelled: 0, aborted: 0, inputChanged: 0 };
  unfinishedActions = 0;
  readonly #world: World;
  readonly #send: (event: SchedulerEvent) => void;
  readonly #mayAbort: boolean;
  readonly #jobs = new Map<number, Job>();
  readonly #recordsByPartitionByOwner = new Map<string, Map<number, number>>();
  readonly #cleanedOwners = new Set<string>();
  #hasCancelled = false;
  #nextJobId = 0;

  /** Unless `mayAbort`, the limits on retries are too high to be reached. */
  constructor(world: World, mayAbort: boolean, send: (event: SchedulerEvent) => void) {
    this.#world = world;
    this.#mayAbort = mayAbort;
    this.#send = send;
  }

  startAction(dataset: Dataset, delayMs: number): void {
    const action = { kind: this.#world.pick(ACTION_KINDS)!, dataset, remaining: allPartitions(dataset), records: [] };
    this.unfinishedActions++;
    this.#world.after(delayMs, () => this.#submit(action));
  }

  cancel(): void {
    const id = this.#world.between(0, this.#nextJobId);
    const targets: CancelTarget[] = [
      { kind: 'job', jobId: id },
      { kind: 'stage', stageId: id },
      { kind: 'group', groupId: 'foreach' },
      { kind: 'all' },
    ];
    this.#hasCancelled = true;
    this.#send({ type: 'cancel', target: this.#world.pick(targets)! });
  }

  /** The shuffle's maps count again from now on. */
  cleanShuffle(shuffleId: number): void {
    this.#cleanedOwners.add(`shuffle ${shuffleId}`);
    this.#send({ type: 'shuffleReleased', shuffleId, reachable: true });
  }

  observe(effect: SchedulerEffect): void {
    if (effect.type === 'mergeAccumulators') this.#merge(effect.updates as Tally);
    else if (effect.type === 'deliverResult') {
      const { results } = this.#jobs.get(effect.jobId)!;
      assert(!results.has(effect.outputIndex), `Job ${effect.jobId} got a second result for one partition`);
      results.set(effect.outputIndex, effect.result as number[]);
    } else if (effect.type === 'restartResults') {
      const { action, results } = this.#jobs.get(effect.jobId)!;
      assert(action.kind === 'collect', `Job ${effect.jobId} was restarted after its results were seen`);
      results.clear();
    } else if (effect.type === 'jobSucceeded') this.#succeeded(effect.jobId, effect.dataVersion);
    else if (effect.type === 'jobFailed') this.#failed(effect);
  }

  /** A job that failed has counted only some of a shuffle's maps. */
  checkShuffleCounts(datasets: readonly Dataset[]): void {
    if (this.endings.cancelled + this.endings.aborted + this.endings.inputChanged > 0) return;
    for (const { id, answer } of datasets) {
      const owner = `shuffle ${id}`;
      if (this.#recordsByPartitionByOwner.has(owner) && !this.#cleanedOwners.has(owner))
        this.#checkCount(owner, answer.length);
    }
  }

  #submit(action: Action, continuesFrom?: number): void {
    const { kind, dataset, remaining } = action;
    const jobId = this.#nextJobId++;
    this.#jobs.set(jobId, { action, results: new Map() });
    this.#send({
      type: 'jobSubmitted',
      jobId,
      rdd: dataset,
      partitions: remaining.splice(0, kind === 'iterate' ? 1 : Infinity),
      callSite: CALL_SITE,
      properties: { 'spark.jobGroup.id': kind, 'spark.scheduler.pool': kind },
      restartable: kind === 'collect',
      continuesFrom,
    });
  }

  #merge({ owner, partition, records }: Tally): void {
    const byPartition = this.#recordsByPartitionByOwner.getOrInsert(owner, new Map());
    const isRepeat = byPartition.has(partition) && !this.#cleanedOwners.has(owner);
    assert(!isRepeat, `Wrong accumulator: partition ${partition} of ${owner} was counted twice`);
    byPartition.set(partition, records);
  }

  #checkCount(owner: string, expected: number): void {
    const counted = [...(this.#recordsByPartitionByOwner.get(owner)?.values() ?? [])].reduce((a, b) => a + b, 0);
    assert(counted === expected, `Wrong accumulator: ${counted} for the ${expected} records of ${owner}`);
  }

  #succeeded(jobId: number, dataVersion: number): void {
    const { action, results } = this.#jobs.get(jobId)!;
    this.#jobs.delete(jobId);
    const records = [...results.values()].flat();
    action.records.push(...records);
    this.#checkCount(`job ${jobId}`, records.length);
    if (action.remaining.length > 0) {
      return this.#world.after(this.#world.between(0, 300), () => this.#submit(action, dataVersion));
    }
    const { answer } = action.dataset;
    const counts = `${action.records.length} records, ${new Set(action.records).size} distinct`;
    const expected = `${answer.length}, ${new Set(answer).size} distinct`;
    assert(
      ascending(action.records) === ascending(answer),
      `Wrong answer: job ${jobId} gave ${counts}, for ${expected}`,
    );
    this.#ended('succeeded');
  }

  #failed({ jobId, kind, message }: JobFailed): void {
    const { action } = this.#jobs.get(jobId)!;
    this.#jobs.delete(jobId);
    const isExcused = {
      cancelled: this.#hasCancelled,
      aborted: this.#mayAbort && /failed 4 times|allowable number of times|cannot run anywhere/.test(message),
      inputChanged: action.kind !== 'collect' && action.dataset.isUnstable,
    };
    assert(isExcused[kind], `Job ${jobId} had no reason to fail: ${message}`);
    this.#ended(kind);
  }

  #ended(ending: keyof Endings): void {
    this.endings[ending]++;
    this.unfinishedActions--;
  }
}
