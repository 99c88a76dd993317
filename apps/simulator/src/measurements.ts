import { Conf, type Settings } from '@firesteel/config';
import { Scheduler, type SchedulerEffect, type SchedulerEvent, type TaskOutcome } from '@firesteel/dag-scheduler';
import type { TaskInfo } from '@firesteel/events';
import type { Dependency, LineageNode } from '@firesteel/rdd';
import { Cluster, hostName, type ClusterShape } from './cluster.ts';
import { allPartitions, CALL_SITE, lineageNode, shuffleOf } from './lineage.ts';
import { schedulerShell } from './shell.ts';
import { World } from './world.ts';

/** A cluster without faults, whose tasks take time and hold no records. */
class TimedCluster {
  readonly world = new World(1);
  /** Real time inside `Scheduler.step`. */
  schedulingMs = 0;
  longestStepMs = 0;
  readonly tasksByLocality = new Map<string, number>();
  readonly #send: (event: SchedulerEvent) => void;
  readonly #durationOf: (task: TaskInfo) => number;
  readonly #mapStageIds = new Set<number>();
  #runningJobs = 0;
  #nextJobId = 0;

  constructor(shape: ClusterShape, settings: Settings, durationOf: (task: TaskInfo, world: World) => number) {
    const scheduler = new Scheduler({ conf: new Conf(settings), seed: 1 });
    const step = (event: SchedulerEvent, now: number): SchedulerEffect[] => {
      const start = performance.now();
      const effects = scheduler.step(event, now);
      const ms = performance.now() - start;
      this.schedulingMs += ms;
      this.longestStepMs = Math.max(this.longestStepMs, ms);
      return effects;
    };
    this.#durationOf = (task) => durationOf(task, this.world);
    this.#send = schedulerShell(this.world, { step }, (effect) => this.#perform(effect));
    let executors = 0;
    new Cluster(this.world, shape, (event) => {
      executors++;
      this.#send(event);
    });
    this.world.runUntil(() => executors === shape.hosts * shape.executorsPerHost);
    this.schedulingMs = this.longestStepMs = 0;
  }

  get tasks(): number {
    return this.tasksByLocality.values().reduce((a, b) => a + b, 0);
  }

  /** Runs a job over each RDD, all at once. */
  run(...rdds: LineageNode[]): void {
    for (const rdd of rdds) {
      const [jobId, partitions] = [this.#nextJobId++, allPartitions(rdd)];
      this.#runningJobs++;
      this.#send({
        type: 'jobSubmitted',
        jobId,
        rdd,
        partitions,
        callSite: CALL_SITE,
        properties: {},
        restartable: true,
      });
    }
    this.world.runUntil(() => this.#runningJobs === 0);
  }

  #perform(effect: SchedulerEffect): void {
    if (effect.type === 'jobFailed') throw new Error(effect.message);
    if (effect.type === 'jobSucceeded') this.#runningJobs--;
    if (effect.type === 'stageBegan' && effect.shuffle) this.#mapStageIds.add(effect.stageId);
    if (effect.type !== 'listenerEvent' || effect.event.type !== 'taskStart') return;
    const { stageId, task } = effect.event;
    const { taskId, executorId, locality } = task;
    this.tasksByLocality.set(locality, (this.tasksByLocality.get(locality) ?? 0) + 1);
    const outcome: TaskOutcome = this.#mapStageIds.has(stageId)
      ? { kind: 'mapOutput', status: { executorId, taskId, checksum: 0 } }
      : { kind: 'result', result: undefined, resultBytes: 0 };
    this.world.after(this.#durationOf(task), () => this.#send({ type: 'taskEnded', taskId, outcome }));
  }
}

/** An input with three copies of each partition, on random hosts. */
function replicated(world: World, id: number, partitions: number, hosts: number): LineageNode {
  const places = Array.from({ length: partitions }, () => [0, 1, 2].map(() => hostName(world.between(0, hosts - 1))));
  return { ...lineageNode(id, partitions), preferredLocations: (partition) => places[partition] };
}

/** What it costs to schedule jobs that each shuffle `width` maps into `width` reducers, on executors of four cores. */
export function measureScale(executors: number, width: number, jobs: number): Record<string, number> {
  const shape = { hosts: executors, hostsPerRack: 40, executorsPerHost: 1, executorCores: 4 };
  const start = performance.now();
  const cluster = new TimedCluster(shape, {}, (_, world) => world.between(50, 150));
  const startUpMs = performance.now() - start;
  const costs = Array.from({ length: jobs }, (_, job) => {
    const before = cluster.schedulingMs;
    const input = replicated(cluster.world, 2 * job, width, executors);
    cluster.run(lineageNode(2 * job + 1, width, [shuffleOf(input, job, width)]));
    return ((cluster.schedulingMs - before) * 1000) / (2 * width);
  });
  const mean = (values: number[]): number => values.reduce((a, b) => a + b) / values.length;
  return {
    executors,
    width,
    tasks: cluster.tasks,
    'µs a task': mean(costs),
    'first half': mean(costs.slice(0, jobs / 2)),
    'second half': mean(costs.slice(jobs / 2)),
    'longest step, ms': cluster.longestStepMs,
    'start-up, ms': startUpMs,
  };
}

/** Many small jobs on a busy cluster, where a task takes longer the farther it is from its input. */
export function measureLocality(wait: string): Record<string, number | string> {
  const shape = { hosts: 100, hostsPerRack: 20, executorsPerHost: 1, executorCores: 4 };
  const slowdown: Record<string, number> = { NODE_LOCAL: 1, RACK_LOCAL: 1.5, ANY: 2 };
  const durationOf = ({ locality }: TaskInfo, world: World): number => world.between(2000, 6000) * slowdown[locality];
  const cluster = new TimedCluster(shape, { 'spark.locality.wait': wait }, durationOf);
  const { world, tasksByLocality } = cluster;
  cluster.run(...Array.from({ length: 500 }, (_, id) => replicated(world, id, 20, shape.hosts)));
  const percent = (locality: string): number => (100 * (tasksByLocality.get(locality) ?? 0)) / cluster.tasks;
  return {
    wait,
    'on the host, %': percent('NODE_LOCAL'),
    'on the rack, %': percent('RACK_LOCAL'),
    'elsewhere, %': percent('ANY'),
    'virtual seconds': world.now / 1000,
  };
}

type Step = (parent: LineageNode, id: number) => LineageNode;

const oneToOne = (parent: LineageNode): Dependency => ({ kind: 'narrow', parent, parentPartitions: (own) => [own] });
const reduced: Step = (parent, id) => lineageNode(id, 2, [shuffleOf(parent, id, 2)]);
const LOOPS: Record<string, { next: Step; actsEachTime: boolean }> = {
  'map, one action': { next: (parent, id) => lineageNode(id, 2, [oneToOne(parent)]), actsEachTime: false },
  'zip with itself, one action': {
    next: (parent, id) => lineageNode(id, 2, [oneToOne(parent), oneToOne(parent)]),
    actsEachTime: false,
  },
  'shuffle, one action': { next: reduced, actsEachTime: false },
  'shuffle and action': { next: reduced, actsEachTime: true },
  'new two-stage job': { next: (_, id) => reduced(lineageNode(-id, 2), id), actsEachTime: true },
};

/** The scheduler's microseconds for each iteration of a loop over two partitions, by the loop's length. */
export function measureLoops(lengths: number[]): Record<string, number | string>[] {
  return Object.entries(LOOPS).map(([loop, { next, actsEachTime }]) => {
    const costs = lengths.map((length) => {
      const cluster = new TimedCluster(
        { hosts: 1, hostsPerRack: 1, executorsPerHost: 1, executorCores: 2 },
        {},
        () => 1,
      );
      let last = lineageNode(0, 2);
      for (let id = 1; id <= length; id++) {
        last = next(last, id);
        if (actsEachTime || id === length) cluster.run(last);
      }
      return [`${length} times`, (cluster.schedulingMs * 1000) / length];
    });
    return { loop, ...Object.fromEntries(costs) };
  });
}
