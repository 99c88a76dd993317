import type { CallSite, LineageNode, ShuffleDependency } from '@firesteel/rdd';
import type { CacheLocations } from './cache-locations.ts';
import { surveyStage, type Survey } from './lineage-walks.ts';
import type { MapOutputs } from './map-outputs.ts';
import type { Job, Product, Stage } from './state.ts';

// A loop with an action in each iteration would take quadratic time if every job looked at its whole history.
const MAX_SKIPPED_STAGES = 20;
const LOOK_BACK_RDDS = 32;

/** The running jobs, their stages, and which stage waits for which. */
export class StageGraph {
  readonly jobById = new Map<number, Job>();
  readonly stageById = new Map<number, Stage>();
  readonly stageByShuffleId = new Map<number, Stage>();
  /** Stages to look at before the step ends. Each begins, or waits for its missing parents. */
  readonly ready = new Set<Stage>();
  /** Stages that failed to fetch, and are soon ready again. */
  readonly failed = new Set<Stage>();
  readonly #outputs: MapOutputs;
  readonly #isCached: (rdd: LineageNode) => boolean;
  #nextStageId = 0;

  constructor(outputs: MapOutputs, caches: CacheLocations) {
    this.#outputs = outputs;
    this.#isCached = (rdd) => caches.isComplete(rdd);
  }

  /** Makes the stages that the job must run and the nearest that it skips, and returns them with parents first. */
  plan(job: Job): Map<Stage, Survey> {
    const { rdd, callSite } = job.request;
    const resultSurvey = surveyStage(rdd, this.#isCached, LOOK_BACK_RDDS);
    const surveys = new Map<ShuffleDependency, Survey>();
    const queue = [resultSurvey];
    for (const { needed } of queue) {
      for (const dependency of needed) {
        if (surveys.has(dependency) || this.#outputs.of(dependency).isComplete) continue;
        const survey = surveyStage(dependency.parent, this.#isCached, LOOK_BACK_RDDS);
        surveys.set(dependency, survey);
        queue.push(survey);
      }
    }
    const limit = surveys.size + MAX_SKIPPED_STAGES;
    for (const { needed, spare } of queue) {
      for (const dependency of [...needed, ...spare]) {
        if (surveys.has(dependency) || surveys.size === limit) continue;
        const survey = surveyStage(dependency.parent, () => true, LOOK_BACK_RDDS);
        surveys.set(dependency, survey);
        queue.push(survey);
      }
    }

    const plan = new Map<Stage, Survey>();
    // An RDD is younger than its ancestors.
    const parentsFirst = [...surveys].sort(([a], [b]) => a.parent.id - b.parent.id || a.shuffleId - b.shuffleId);
    for (const [dependency, survey] of parentsFirst) plan.set(this.#mapStage(dependency), survey);
    const resultStage = this.#add(rdd, callSite, { job });
    plan.set(resultStage, resultSurvey);
    for (const stage of plan.keys()) this.#join(stage, job);
    this.ready.add(resultStage);
    return plan;
  }

  survey({ rdd, attemptCount }: Stage): Survey {
    return surveyStage(rdd, this.#isCached, attemptCount === 0 ? LOOK_BACK_RDDS : Infinity);
  }

  waitFor(child: Stage, dependency: ShuffleDependency): void {
    const parent = this.#mapStage(dependency);
    for (const job of child.jobs) this.#join(parent, job);
    child.awaited.add(parent);
    parent.waiters.add(child);
    this.ready.add(parent);
  }

  /** The stage has nothing more to do. A child that waited for it alone is ready. */
  settle(stage: Stage): void {
    this.ready.delete(stage);
    this.failed.delete(stage);
    for (const parent of stage.awaited) parent.waiters.delete(stage);
    for (const child of stage.waiters) {
      child.awaited.delete(stage);
      if (child.awaited.size === 0) this.ready.add(child);
    }
    stage.awaited.clear();
    stage.waiters.clear();
  }

  remove(stage: Stage): void {
    this.settle(stage);
    this.stageById.delete(stage.id);
    if ('shuffle' in stage.product) this.stageByShuffleId.delete(stage.product.shuffle.id);
  }

  #join(stage: Stage, job: Job): void {
    stage.jobs.add(job);
    job.stages.add(stage);
  }

  #mapStage(dependency: ShuffleDependency): Stage {
    return this.stageByShuffleId.getOrInsertComputed(dependency.shuffleId, () =>
      this.#add(dependency.parent, dependency.callSite, { dependency, shuffle: this.#outputs.of(dependency) }),
    );
  }

  #add(rdd: LineageNode, callSite: CallSite, product: Product): Stage {
    const stage: Stage = {
      id: this.#nextStageId++,
      rdd,
      callSite,
      product,
      jobs: new Set(),
      awaited: new Set(),
      waiters: new Set(),
      attempts: new Set(),
      live: undefined,
      attemptCount: 0,
      consecutiveFailures: 0,
      uncoveredShuffleIds: new Set(),
      heldUpdates: new Map(),
    };
    this.stageById.set(stage.id, stage);
    return stage;
  }
}
