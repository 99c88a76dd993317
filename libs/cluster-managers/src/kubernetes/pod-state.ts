import type { V1ContainerStatus, V1Pod } from '@kubernetes/client-node';
import { describeEnd, MEMORY_ADVICE, withOutput } from '../keeper/executors.ts';

export type PodState =
  | { kind: 'running' }
  | { kind: 'waiting' | 'stuck'; reason: string }
  | { kind: 'ended'; reason: string; causedByApp: boolean };

const PULL_FAILURE = /^(ErrImagePull|ImagePullBackOff|ErrImageNeverPull|InvalidImageName)$/;
/** How the kubelet and registries say that trying again will not help. */
const LASTING_PULL_FAILURE =
  /Never|InvalidImageName|not found|manifest unknown|denied|unauthorized|no match for platform/i;

function waitingState(subject: string, { image, state }: V1ContainerStatus): PodState | undefined {
  const { reason = '', message = '' } = state?.waiting ?? {};
  if (reason === 'ContainerCreating') {
    return {
      kind: 'waiting',
      reason: `${subject} is pulling its image or mounting volumes. \`kubectl describe\` says more`,
    };
  }
  if (!message) return undefined;
  if (!PULL_FAILURE.test(reason)) return { kind: 'waiting', reason: `${subject} cannot start: ${message}` };
  return {
    kind: LASTING_PULL_FAILURE.test(`${reason} ${message}`) ? 'stuck' : 'waiting',
    reason: `${subject} cannot pull the image ${image}. Check its name and spark.kubernetes.container.image.pullSecrets. ${message}`,
  };
}

/** What a pod's status means for its executor, or nothing while it starts as it should. */
export function podState({ metadata, spec, status = {} }: V1Pod, deleted: boolean): PodState | undefined {
  const subject = `The pod ${metadata?.name}${spec?.nodeName ? ` on ${spec.nodeName}` : ''}`;
  const ended = (reason: string, causedByApp: boolean): PodState => ({ kind: 'ended', reason, causedByApp });
  const { conditions = [], containerStatuses = [], initContainerStatuses = [] } = status;
  const executor = containerStatuses.find(({ name }) => name === spec?.containers[0].name);
  const failedInit = initContainerStatuses.find(
    ({ state }) => status.phase === 'Failed' && state?.terminated?.exitCode,
  );
  const exit = (executor?.state?.terminated ? executor : failedInit)?.state?.terminated;
  const deleting = deleted || metadata?.deletionTimestamp !== undefined;

  // Kubernetes' own reasons come first, since they also end the container.
  const disruption = conditions.find(({ type, status }) => type === 'DisruptionTarget' && status === 'True');
  if (status.reason === 'Evicted') return ended(`${subject} was evicted: ${status.message}`, false);
  if (disruption && (deleting || exit)) {
    const verb = disruption.reason === 'PreemptionByScheduler' ? 'preempted' : 'evicted';
    return ended(`${subject} was ${verb}: ${disruption.message ?? disruption.reason}`, false);
  }
  if (exit?.reason === 'OOMKilled') {
    const limit = spec?.containers[0].resources?.limits?.memory;
    return ended(`${subject} was killed for using more than its ${limit} of memory. ${MEMORY_ADVICE}`, true);
  }
  if (deleting) return ended(`${subject} was deleted`, false);
  if (status.phase === 'Failed' && status.message) return ended(`${subject} failed: ${status.message}`, false);
  if (exit?.reason === 'StartError' || exit?.reason === 'ContainerCannotRun') {
    return ended(
      withOutput(`${subject} could not run its command. Check that the image has Firesteel`, exit.message ?? ''),
      true,
    );
  }
  if (exit) {
    const who = executor?.state?.terminated ? subject : `${subject}: its init container ${failedInit?.name}`;
    return ended(describeEnd(who, exit.exitCode, exit.message ?? ''), true);
  }
  if (status.phase === 'Failed') return ended(`${subject} failed: ${status.reason}`, false);
  if (executor?.state?.running) return { kind: 'running' };

  const unscheduled = conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (unscheduled) return { kind: 'waiting', reason: `${subject} has no node: ${unscheduled.message}` };
  return [...initContainerStatuses, ...containerStatuses].map((each) => waitingState(subject, each)).find(Boolean);
}
