import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { ROOT, temporaryFolder } from '../../../testing/processes.ts';
import { Kubelet } from './kubelet.ts';
import { checkObject } from './kubernetes-schema.ts';

export const NAMESPACE = 'analytics';
const certificate = (name: string) => join(ROOT, 'apps/e2e/src/standalone/fixtures', name);

export function manifest(name: string): any[] {
  const text = readFileSync(join(ROOT, 'apps/gateway/deploy/kubernetes', name), 'utf8');
  return parseAllDocuments(text).map((document) => document.toJS());
}

class Refusal extends Error {
  readonly code: number;
  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

/**
 * A stand-in for a cluster, on loopback, until the test ends. It serves the pods and Secrets of one namespace over TLS,
 * under the shipped Role, refuses objects that the Kubernetes schema does not allow, and collects garbage by owner.
 */
export async function startKubernetes() {
  const token = randomUUID();
  const { rules } = manifest('driver.yaml').find(({ kind }) => kind === 'Role');
  /** By `pods/NAME` or `secrets/NAME`. */
  const objects = new Map<string, any>();
  const events: string[] = [];
  const watchers = new Map<ServerResponse, string>();
  const state = { podQuota: Infinity, usedRights: new Set<string>() };
  const pathOf = ({ kind, metadata }: any) => `${kind.toLowerCase()}s/${metadata.name}`;
  const pods = () => [...objects.values()].filter(({ kind }) => kind === 'Pod');
  const selects = (selector: string, { metadata }: any) =>
    Object.entries(metadata.labels ?? {}).some((label) => label.join('=') === selector);

  function record(type: string, object: any) {
    if (object.kind !== 'Pod') return;
    object.metadata.resourceVersion = `${events.length + 1}`;
    events.push(`${JSON.stringify({ type, object })}\n`);
    for (const [response, selector] of watchers) if (selects(selector, object)) response.write(events.at(-1));
  }
  const kubelet = new Kubelet(
    (pod) => record('MODIFIED', pod),
    (name) => objects.get(`secrets/${name}`),
  );

  function store(object: any) {
    object.metadata = { ...object.metadata, namespace: NAMESPACE, uid: randomUUID() };
    objects.set(pathOf(object), object);
    return object;
  }

  async function remove(object: any): Promise<void> {
    if (object.metadata.deletionTimestamp) return;
    object.metadata.deletionTimestamp = new Date().toISOString();
    record('MODIFIED', object);
    if (object.kind === 'Pod') await kubelet.stop(object);
    objects.delete(pathOf(object));
    record('DELETED', object);
    await Promise.all([...objects.values()].filter(isOrphan).map(remove));
  }

  function isOrphan({ metadata }: any): boolean {
    return metadata.ownerReferences?.some(
      (owner: any) => objects.get(pathOf({ kind: owner.kind, metadata: owner }))?.metadata.uid !== owner.uid,
    );
  }

  async function create(resource: string, object: any) {
    await checkObject(object).catch((error) => Promise.reject(new Refusal(400, error.message)));
    const what = `${resource} "${object.metadata.name}"`;
    if (objects.has(pathOf(object))) throw new Refusal(409, `${what} already exists`);
    if (resource !== 'pods') return store(object);
    if (pods().length >= state.podQuota) throw new Refusal(403, `${what} is forbidden: exceeded quota: team`);
    record('ADDED', store(Object.assign(object, { status: { phase: 'Pending' } })));
    setImmediate(() => (isOrphan(object) ? remove(object) : object.metadata.deletionTimestamp || kubelet.run(object)));
    return object;
  }

  async function answer(request: IncomingMessage, response: ServerResponse) {
    if (request.headers.authorization !== `Bearer ${token}`) throw new Refusal(401, 'Unauthorized');
    const { pathname, searchParams } = new URL(request.url!, 'https://127.0.0.1');
    const [namespace, resource, name] = pathname.replace('/api/v1/namespaces/', '').split('/');
    const read = name ? 'get' : searchParams.has('watch') ? 'watch' : 'list';
    const verb = { GET: read, POST: 'create', DELETE: name ? 'delete' : 'deletecollection' }[request.method!];
    const allowed = rules.some((rule: any) => rule.resources.includes(resource) && rule.verbs.includes(verb));
    if (!allowed || namespace !== NAMESPACE) {
      throw new Refusal(403, `${resource} is forbidden: cannot ${verb} "${resource}" in the namespace "${namespace}"`);
    }
    state.usedRights.add(`${verb} ${resource}`);
    const selector = searchParams.get('labelSelector')!;
    if (verb === 'create') return create(resource, await json(request));
    if (verb === 'list') {
      return {
        metadata: { resourceVersion: `${events.length}` },
        items: pods().filter((pod) => selects(selector, pod)),
      };
    }
    if (verb === 'watch') {
      response.flushHeaders();
      const missed = events.slice(Number(searchParams.get('resourceVersion')));
      for (const event of missed) if (selects(selector, JSON.parse(event).object)) response.write(event);
      watchers.set(response, selector);
      return void response.on('close', () => watchers.delete(response));
    }
    const object = objects.get(`${resource}/${name}`);
    if (!object) throw new Refusal(404, `${resource} "${name}" not found`);
    if (verb === 'delete') void remove(object);
    return object;
  }

  const tls = { key: readFileSync(certificate('server-key.pem')), cert: readFileSync(certificate('server.pem')) };
  const server = createServer(tls, (request, response) =>
    answer(request, response).then(
      (body) => body && response.end(JSON.stringify(body)),
      ({ code = 500, message }) => response.writeHead(code).end(JSON.stringify({ kind: 'Status', code, message })),
    ),
  ).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(async () => {
    server.close().closeAllConnections();
    await Promise.all(pods().map((pod) => kubelet.stop(pod)));
  });

  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const kubeconfig = JSON.stringify({
    'current-context': 'test',
    clusters: [{ name: 'test', cluster: { server: url, 'certificate-authority': certificate('ca.pem') } }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace: NAMESPACE } }],
  });
  return Object.assign(state, {
    master: `k8s://${url}`,
    env: { KUBECONFIG: join(temporaryFolder({ kubeconfig }), 'kubeconfig') },
    objects,
    kubelet,
    pods,
    store,
    remove,
    /** As the Eviction API does it, for `kubectl drain`. */
    evict(pod: any) {
      const cause = { reason: 'EvictionByEvictionAPI', message: 'Eviction API: evicting' };
      pod.status.conditions = [{ type: 'DisruptionTarget', status: 'True', ...cause }];
      return remove(pod);
    },
    /** Breaks every connection, as a restart of the API server does. */
    disconnect: () => server.closeAllConnections(),
  });
}

export type Kubernetes = Awaited<ReturnType<typeof startKubernetes>>;
