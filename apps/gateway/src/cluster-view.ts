import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { DRIVER_STATES, isFinalState, type DriverState, type SubmissionStatus } from '@firesteel/rpc';
import type { Caller, RunningMaster } from '@firesteel/standalone';
import type { ClusterSubmission, ClusterView } from '@firesteel/ui';

const MIB = 1024 * 1024;
/** Each is listed apart, so that a long run does not drop off the page behind newer submissions. */
const STATE_GROUPS: DriverState[][] = [['RUNNING'], ['SUBMITTED'], ['UNKNOWN', ...DRIVER_STATES.filter(isFinalState)]];

function toRow({
  submissionId,
  driverState,
  submittedAt,
  startedAt,
  endedAt,
  ...rest
}: SubmissionStatus): ClusterSubmission {
  return {
    ...rest,
    id: submissionId,
    state: driverState,
    submitTime: submittedAt,
    startTime: startedAt,
    endTime: endedAt,
  };
}

/** The master as the cluster page shows it to one caller. */
export function clusterView(master: RunningMaster, caller: Caller): ClusterView {
  const service = master.submissions(caller);
  return {
    workers: async () =>
      master.summary(caller).workers.map(({ id, host, state, cores, coresused, memory, memoryused }) => ({
        id,
        host,
        state,
        cores,
        coresUsed: coresused,
        memoryBytes: memory * MIB,
        memoryUsedBytes: memoryused * MIB,
      })),
    applications: async () =>
      master.summary(caller).activeapps.map(({ id, name, user, state, reason, cores, starttime }) => ({
        id,
        name,
        owner: user,
        state,
        reason,
        cores,
        startTime: starttime,
      })),
    submissions: async () =>
      STATE_GROUPS.flatMap((states) => service.list({ states, limit: 1000 }).submissions).map(toRow),
    async submission(submissionId) {
      const status = service.status(submissionId);
      return status && toRow(status);
    },
    kill: async (submissionId) => void service.kill(submissionId),
    logTail: (submissionId, maxBytes) =>
      text(
        Readable.from(service.logs({ submissionId, offset: Math.max(0, service.logSize(submissionId) - maxBytes) })),
      ),
    liveUi: async (submissionId) => service.liveUi(submissionId),
    eventLogFolder: async (submissionId) => service.eventLogFolder(submissionId),
  };
}
