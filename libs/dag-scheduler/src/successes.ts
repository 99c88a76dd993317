// What a task's success does for its stage and its job.
import { formatBytes } from '@firesteel/config';
import { endLiveAttempt, stopAttempts, taskIndexOf } from './attempts.ts';
import { abortStage, endJob, mergeUpdates } from './jobs.ts';
import type { Shuffle } from './map-outputs.ts';
import type { TaskOutcome } from './protocol.ts';
import { rollBack } from './recovery.ts';
import type { Attempt, DagState, Job, Stage } from './state.ts';

type Outcome<Kind> = Extract<TaskOutcome, { kind: Kind }>;

/** An output that a zombie makes is done in the live attempt too, and the reverse. */
function markDoneEverywhere({ tasks }: DagState, stage: Stage, output: number): void {
  for (const attempt of stage.attempts) {
    const index = taskIndexOf(attempt, output);
    if (index !== undefined) tasks.markDone(attempt.set, index);
  }
}

export function acceptMapOutput(
  state: DagState,
  attempt: Attempt,
  shuffle: Shuffle,
  index: number,
  { status, accumulatorUpdates }: Outcome<'mapOutput'>,
): void {
  const { stage } = attempt;
  const mapIndex = attempt.outputs[index];
  if (state.outputs.predatesLoss(status)) return state.tasks.rerun(attempt.set, index);
  const previous = shuffle.checksums[mapIndex];
  const differs = previous !== undefined && previous !== status.checksum;
  if (differs && shuffle.wasRead) return rollBack(state, shuffle);

  shuffle.register(mapIndex, status);
  // Of two equal runs the first counts, as the second may have read from a cache what the first computed.
  const isFirst = differs || !stage.heldUpdates.has(mapIndex);
  if (isFirst && !shuffle.counted[mapIndex]) stage.heldUpdates.set(mapIndex, accumulatorUpdates);
  markDoneEverywhere(state, stage, mapIndex);

  if (shuffle.isComplete) {
    stage.consecutiveFailures = 0;
    stopAttempts(state, stage);
    state.graph.settle(stage);
  } else if (stage.live?.set.isComplete) {
    endLiveAttempt(state, stage);
    state.graph.ready.add(stage);
  }
}

export function acceptResult(
  state: DagState,
  attempt: Attempt,
  job: Job,
  index: number,
  { result, resultBytes, accumulatorUpdates }: Outcome<'result'>,
): void {
  const { stage, began } = attempt;
  const { jobId, partitions, restartable } = job.request;
  const outputIndex = attempt.outputs[index];
  job.delivered.add(outputIndex);
  job.resultBytes += resultBytes;
  const limit = state.conf.get('spark.driver.maxResultSize');
  if (limit > 0 && job.resultBytes > limit) {
    const total = `Total size of serialized results of ${job.delivered.size} tasks (${formatBytes(job.resultBytes)})`;
    const advice = 'Save the RDD to files, read it with toLocalIterator, or raise the limit.';
    return abortStage(
      state,
      stage,
      `${total} is bigger than spark.driver.maxResultSize (${formatBytes(limit)}). ${advice}`,
    );
  }

  const canStartOver = restartable && began.mapOutputs.size + began.cacheVersions.size > 0;
  if (canStartOver) stage.heldUpdates.set(outputIndex, accumulatorUpdates);
  else mergeUpdates(state, accumulatorUpdates);
  state.out.emit({ type: 'deliverResult', jobId, outputIndex, result });
  markDoneEverywhere(state, stage, outputIndex);

  if (job.delivered.size < partitions.length) return;
  stopAttempts(state, stage);
  endJob(state, job);
}
