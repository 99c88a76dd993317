import type { KubeConfig } from '@kubernetes/client-node';

/** The name under which the client lists a pod's own service account. */
const IN_CLUSTER_CONTEXT = 'inClusterContext';

const normalized = (server = ''): string | undefined => URL.parse(server)?.href.replace(/\/$/, '');

/**
 * Points a loaded kubeconfig at the master. Credentials go only to the server that they are for, unless the user names
 * their context.
 */
export function selectCredentials(config: KubeConfig, apiServer: string, contextName: string | undefined): void {
  const server = normalized(apiServer);
  if (!server?.startsWith('http')) throw new Error(`The master k8s://${apiServer} names no HTTP or HTTPS address`);
  const plain = server.startsWith('http:');
  const serverOf = (cluster: string): string | undefined => normalized(config.getCluster(cluster)?.server);
  const isCurrent = ({ name }: { name: string }): number => Number(name === config.currentContext);
  const context = config.contexts
    .toSorted((a, b) => isCurrent(b) - isCurrent(a))
    .find(({ name, cluster }) =>
      // A pod knows its API server by address and users know it by name. The cluster's CA vouches for either.
      contextName ? name === contextName : serverOf(cluster) === server || (name === IN_CLUSTER_CONTEXT && !plain),
    );
  // `kubectl proxy` speaks plain HTTP and needs no credentials.
  if (!context && (contextName || !plain)) {
    const known = config.contexts.map(({ name, cluster }) => `${name} (${serverOf(cluster)})`).join(', ');
    const wanted = contextName ? `named ${contextName}` : `for ${server}`;
    throw new Error(
      `The kubeconfig has no context ${wanted}. Set KUBECONFIG or spark.kubernetes.context. It has: ${known}`,
    );
  }
  const cluster = context && config.getCluster(context.cluster);
  const user = context && config.getUser(context.user);
  config.loadFromOptions({
    clusters: [{ ...cluster, name: 'master', server, skipTLSVerify: plain || cluster?.skipTLSVerify }],
    users: [{ ...user, name: 'master' }],
    contexts: [{ name: 'master', cluster: 'master', user: 'master', namespace: context?.namespace }],
    currentContext: 'master',
  });
}
