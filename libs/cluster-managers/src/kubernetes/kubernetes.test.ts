import { KubeConfig } from '@kubernetes/client-node';
import { Conf } from '@firesteel/config';
import { expect, test } from 'vitest';
import { selectCredentials } from './credentials.ts';
import { podState } from './pod-state.ts';
import { podMaker } from './pod.ts';

function tokenFor(server: string, context?: string, names = ['a', 'b']) {
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: names.map((name) => ({ name, server: `https://${name}.example.com` })),
    users: names.map((name) => ({ name, token: name })),
    contexts: names.map((name) => ({ name, cluster: name, user: name })),
    currentContext: names[0],
  });
  selectCredentials(config, server, context);
  expect(config.getCurrentCluster()!.server).toBe(new URL(server).origin);
  return config.getCurrentUser()!.token;
}

test('credentials go only to their own server, unless their context is named', () => {
  expect(tokenFor('https://b.example.com:443/')).toBe('b');
  expect(tokenFor('https://c.example.com', 'a')).toBe('a');
  expect(tokenFor('http://127.0.0.1:8001')).toBeUndefined();
  expect(tokenFor('https://kubernetes.default.svc', undefined, ['inClusterContext'])).toBe('inClusterContext');
  expect(tokenFor('http://c.example.com', undefined, ['inClusterContext'])).toBeUndefined();
  expect(() => tokenFor('https://c.example.com')).toThrow('no context for https://c.example.com');
  expect(() => tokenFor('https://a.example.com', 'c')).toThrow('no context named c');
});

const container = (state: object, name = 'executor') => [{ name, image: 'i', state }];
const exited = (exitCode: number, name?: string) => container({ terminated: { exitCode, message: 'log' } }, name);
const preempted = { type: 'DisruptionTarget', status: 'True', reason: 'PreemptionByScheduler', message: 'for another' };

test.for<[string, object, string | undefined, RegExp?, boolean?]>([
  ['a new pod', {}, undefined],
  [
    'node pressure',
    { phase: 'Failed', reason: 'Evicted', message: 'low on memory', containerStatuses: exited(137) },
    'ended',
    /evicted: low on memory/,
    false,
  ],
  ['preemption', { conditions: [preempted], containerStatuses: exited(143) }, 'ended', /preempted: for another/, false],
  [
    'a disruption that has not happened',
    { conditions: [preempted], containerStatuses: container({ running: {} }) },
    'running',
  ],
  [
    'a crash beside a sidecar',
    { phase: 'Running', containerStatuses: [...container({ running: {} }, 'proxy'), ...exited(1)] },
    'ended',
    /code 1[^]*log/,
    true,
  ],
  [
    'a failed init container',
    { phase: 'Failed', initContainerStatuses: exited(2, 'setup') },
    'ended',
    /init container setup exited with code 2/,
    true,
  ],
  [
    'a registry that is down',
    { containerStatuses: container({ waiting: { reason: 'ErrImagePull', message: 'i/o timeout' } }) },
    'waiting',
    /cannot pull the image i/,
  ],
  [
    'a bad image name',
    { containerStatuses: container({ waiting: { reason: 'InvalidImageName', message: 'bad' } }) },
    'stuck',
    /cannot pull/,
  ],
  [
    'a missing Secret',
    {
      containerStatuses: container({
        waiting: { reason: 'CreateContainerConfigError', message: 'secret "s" not found' },
      }),
    },
    'waiting',
    /cannot start: secret "s"/,
  ],
])('the state of %s', ([, status, kind, reason, causedByApp]) => {
  const state = podState({ metadata: { name: 'p' }, spec: { containers: [{ name: 'executor' }] }, status }, false);
  expect(state).toEqual(kind && { kind, reason: reason && expect.stringMatching(reason), causedByApp });
});

function podFor(settings: Record<string, string>) {
  const conf = new Conf({ 'spark.kubernetes.container.image': 'i' }, settings);
  const context = { conf, appId: 'firesteel-1', appName: 'Ünïcode!', cores: 2, memoryMiB: 2048 };
  return podMaker(context as any)('0', {}, { apiVersion: 'v1', kind: 'Secret', name: 's', uid: 'u' });
}

test('a pod mounts no token unless it has an account, and Kubernetes expands nothing in its command', () => {
  const { metadata, spec } = podFor({
    'spark.executor.firesteelCommand': '/opt/$(HOME)/firesteel',
    'spark.kubernetes.executor.secretKeyRef.DB_PASSWORD': 'db:password',
  });
  expect(metadata!.name).toBe('n-code-firesteel-1-exec-0');
  expect(spec!.automountServiceAccountToken).toBe(false);
  expect(spec!.containers[0].command).toEqual(['/opt/$$(HOME)/firesteel', 'executor']);
  expect(spec!.containers[0].env).toContainEqual({
    name: 'DB_PASSWORD',
    valueFrom: { secretKeyRef: { name: 'db', key: 'password' } },
  });
});

test.for<[string, string, string]>([
  ['container.image', '', 'Set spark.kubernetes.container.image'],
  ['executor.secretKeyRef.A', 'db', 'secretKeyRef.A: expected SECRET:KEY'],
  ['executor.podTemplateFile', 'missing.yaml', 'Cannot use the pod template missing.yaml: ENOENT'],
  ['executor.podTemplateContainerName', 'main', 'no container named main'],
])('spark.kubernetes.%s of %j is refused', ([name, value, message]) => {
  expect(() => podFor({ [`spark.kubernetes.${name}`]: value })).toThrow(message);
});
