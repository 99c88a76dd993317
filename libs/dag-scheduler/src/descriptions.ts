// How stages and tasks are told to listeners and named in errors.
import type { RddInfo, StageInfo, TaskEndReason } from '@firesteel/events';
import type { LineageNode } from '@firesteel/rdd';
import type { Task } from '@firesteel/task-scheduler';
import { isPersisted } from './cache-locations.ts';
import type { Survey } from './lineage-walks.ts';
import type { TaskOutcome } from './protocol.ts';
import type { DagState, Stage } from './state.ts';

export function stageName({ id, product, callSite }: Stage): string {
  return `${'job' in product ? 'ResultStage' : 'ShuffleMapStage'} ${id} (${callSite.short})`;
}

function rddInfo(rdd: LineageNode): RddInfo {
  const { id, name, scope, callSite, dependencies, numPartitions, storageLevel } = rdd;
  const { useDisk, useMemory, deserialized, replication } = storageLevel;
  return {
    id,
    name,
    scope,
    callSite: callSite.short,
    parentIds: dependencies.map(({ parent }) => parent.id),
    numPartitions,
    storageLevel: isPersisted(rdd) ? { useDisk, useMemory, deserialized, replication } : undefined,
  };
}

/** Describes the stage's live attempt, or else its next. */
export function stageInfo({ graph }: DagState, stage: Stage, { rdds, needed, spare }: Survey): StageInfo {
  const { id, product, callSite, rdd, live } = stage;
  if (live) return live.info;
  const parents = [...needed, ...spare].map(({ shuffleId }) => graph.stageByShuffleId.get(shuffleId)?.id);
  return {
    stageId: id,
    attemptId: stage.attemptCount,
    name: callSite.short,
    details: callSite.long,
    numTasks: 'job' in product ? product.job.request.partitions.length : rdd.numPartitions,
    rdds: [...rdds].map(rddInfo),
    parentIds: parents.filter((parentId) => parentId !== undefined),
  };
}

const SUCCESS = { kind: 'Success' } as const;

export function endReason({ tasks }: DagState, { info, killReason }: Task, outcome: TaskOutcome): TaskEndReason {
  switch (outcome.kind) {
    case 'result':
    case 'mapOutput':
      return SUCCESS;
    case 'exception': {
      const { className, description, stack } = outcome;
      return { kind: 'ExceptionFailure', className, description, stack };
    }
    case 'slotCrashed':
      return { kind: 'ExceptionFailure', className: 'TaskProcessCrashed', description: outcome.message };
    case 'killed':
      return { kind: 'TaskKilled', killReason: killReason ?? 'killed by its executor' };
    case 'fetchFailed': {
      const { shuffleId, mapIndex = -1, executorId, message } = outcome;
      const server = executorId === undefined ? undefined : tasks.executors.get(executorId);
      const address = server && { executorId: server.id, host: server.host, port: 0 };
      return { kind: 'FetchFailed', address, shuffleId, mapIndex, reduceId: info.partitionId, message };
    }
  }
}
