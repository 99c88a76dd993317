import { setTimeout as sleep } from 'node:timers/promises';
import type { KubernetesObject, V1OwnerReference, V1Secret } from '@kubernetes/client-node';
import { resourceName } from '../keeper/executors.ts';
import { NotYet, type ExternalManager, type ExternalContext } from '../keeper/external-manager.ts';
import { addressTowards } from '../keeper/route.ts';
import { ApiError, connect } from './api.ts';
import { podState } from './pod-state.ts';
import { APP_LABEL, EXECUTOR_LABEL, podMaker, podName, SECRET_KEY } from './pod.ts';

const DELETE_RETRY_MS = 2000;

function asOwner(kind: string, { metadata }: KubernetesObject): V1OwnerReference {
  // `kubectl drain` refuses to evict a pod that has no controller.
  return { apiVersion: 'v1', kind, name: metadata!.name!, uid: metadata!.uid!, controller: true };
}

/**
 * Runs each executor as a pod. The application's Secret owns the pods and the driver's pod, if there is one, owns the
 * Secret. So deleting either frees everything, even a pod whose creation is still under way.
 */
export async function startKubernetes(apiServer: string, context: ExternalContext): Promise<ExternalManager> {
  const { conf, appId, reports } = context;
  const makePod = podMaker(context);
  const api = await connect(apiServer, conf);

  async function remove(path: string): Promise<void> {
    try {
      await api.request('DELETE', path, { propagationPolicy: 'Background' });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.passing) return sleep(DELETE_RETRY_MS).then(() => remove(path));
      if (error.status !== 404) throw error;
    }
  }
  // Not awaited, so that an outage holds up no other call. A pod that stays goes with the Secret.
  const removePod = (executorId: string): void => void remove(`pods/${podName(context, executorId)}`).catch(() => {});

  await api.watchPods(`${APP_LABEL}=${appId}`, (pod, deleted) => {
    const executorId = pod.metadata!.labels![EXECUTOR_LABEL];
    const state = podState(pod, deleted);
    if (!state) return;
    if (state.kind === 'running') return reports.running(executorId);
    if (state.kind !== 'ended') return reports[state.kind](executorId, state.reason);
    reports.ended(executorId, state.reason, state.causedByApp);
    if (!deleted && !pod.metadata!.deletionTimestamp) removePod(executorId);
  });
  const driverPodName = conf.get('spark.kubernetes.driver.pod.name');
  const driverPod =
    driverPodName && (await api.request<KubernetesObject>('GET', `pods/${encodeURIComponent(driverPodName)}`));
  const { variables } = await context.listen(await addressTowards(new URL(apiServer).hostname));
  const secret = await api.request<V1Secret>('POST', 'secrets', {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: {
      name: resourceName(context),
      labels: { [APP_LABEL]: appId },
      ownerReferences: driverPod ? [asOwner('Pod', driverPod)] : [],
    },
    immutable: true,
    stringData: { [SECRET_KEY]: context.secret },
  } satisfies V1Secret);
  const owner = asOwner('Secret', secret);

  return {
    async launch(executorId) {
      try {
        await api.request('POST', 'pods', makePod(executorId, variables, owner));
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        // An earlier try whose answer was lost has made it.
        if (error.message.endsWith('already exists')) return;
        // Many pods at once conflict over the quota's counter.
        throw error.passing || error.status === 409 ? new NotYet(error.message) : error;
      }
    },
    kill: async (executorId) => removePod(executorId),
    stop: () => remove(`secrets/${owner.name}`),
  };
}
