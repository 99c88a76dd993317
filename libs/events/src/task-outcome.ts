import type { TaskEndReason } from './events.ts';

export type TaskOutcome = 'SUCCESS' | 'FAILED' | 'KILLED';

export function taskOutcome({ kind }: TaskEndReason): TaskOutcome {
  if (kind === 'Success') return 'SUCCESS';
  return kind === 'TaskKilled' || kind === 'TaskCommitDenied' ? 'KILLED' : 'FAILED';
}

/** A task's error in the words of Spark's monitoring API. */
export function taskErrorMessage(reason: TaskEndReason): string | undefined {
  switch (reason.kind) {
    case 'Success':
      return undefined;
    case 'ExceptionFailure':
      return reason.stack ?? `${reason.className}: ${reason.description}`;
    case 'FetchFailed': {
      const { address, shuffleId, mapIndex, mapId = -1, reduceId, message } = reason;
      const from = address ? `BlockManagerId(${address.executorId}, ${address.host}, ${address.port}, None)` : 'null';
      const block = `shuffleId=${shuffleId}, mapIndex=${mapIndex}, mapId=${mapId}, reduceId=${reduceId}`;
      return `FetchFailed(${from}, ${block}, message=\n${message}\n)`;
    }
    case 'ExecutorLostFailure': {
      const blame = reason.exitCausedByApp ? 'caused by one of the running tasks' : 'unrelated to the running tasks';
      const detail = reason.lossReason === undefined ? '' : ` Reason: ${reason.lossReason}`;
      return `ExecutorLostFailure (executor ${reason.executorId} exited ${blame})${detail}`;
    }
    case 'TaskKilled':
      return reason.killReason;
    case 'TaskCommitDenied': {
      const task = `job: ${reason.jobId}, partition: ${reason.partitionId}, attemptNumber: ${reason.attempt}`;
      return `TaskCommitDenied (Driver denied task commit) for ${task}`;
    }
    case 'Resubmitted':
      return 'Resubmitted (resubmitted due to lost executor)';
    case 'TaskResultLost':
      return 'TaskResultLost (result lost from block manager)';
    case 'UnknownReason':
      return 'UnknownReason';
  }
}
