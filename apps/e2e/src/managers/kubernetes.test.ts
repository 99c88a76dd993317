import { expect, test } from 'vitest';
import { firesteel } from '../../testing/processes.ts';
import {
  commandLinesBelow,
  confFlags,
  documentedFlags,
  eventually,
  isRunning,
  secretOf,
  submit,
} from './testing/application.ts';
import { checkObject } from './testing/kubernetes-schema.ts';
import { manifest, startKubernetes, type Kubernetes } from './testing/kubernetes.ts';

function onKubernetes(cluster: Kubernetes, settings: Record<string, string> = {}, files?: Record<string, string>) {
  const args = [...documentedFlags('Kubernetes'), '--master', cluster.master, ...confFlags(settings)];
  return submit({ args, env: cluster.env, files });
}

const TEMPLATE = `
apiVersion: v1
kind: Pod
metadata: { labels: { team: data, spark-role: other } }
spec:
  tolerations: [{ key: spot, operator: Exists }]
  containers:
    - { name: proxy, image: proxy }
    - { name: main, env: [{ name: REGION, value: north }], resources: { limits: { example.com/gpu: '1' } } }
`;

test('a shuffle survives an OOM kill, with every right of the Role and no other, and nothing stays behind', async () => {
  const cluster = await startKubernetes();
  const driverPod = cluster.store({ kind: 'Pod', metadata: { name: 'driver' } });
  const job = onKubernetes(
    cluster,
    {
      'kubernetes.driver.pod.name': 'driver',
      'kubernetes.authenticate.executor.serviceAccountName': 'reader',
      'kubernetes.executor.podTemplateFile': 'pod.yaml',
      'kubernetes.executor.podTemplateContainerName': 'main',
      'kubernetes.container.image.pullSecrets': 'registry',
      'kubernetes.executor.annotation.note': '$(touch hacked)',
      'kubernetes.node.selector.pool': 'batch',
      'kubernetes.executor.secrets.keys': '/keys',
      'executorEnv.DB_PASSWORD': 'hunter2',
    },
    { 'pod.yaml': TEMPLATE },
  );
  const [lost] = await job.mapped();
  const pod = cluster.kubelet.podOf(lost);
  const secret = cluster.objects.values().find(({ kind }) => kind === 'Secret');
  expect(secret.metadata.ownerReferences).toMatchObject([{ kind: 'Pod', uid: driverPod.metadata.uid }]);
  expect(pod.metadata).toMatchObject({
    ownerReferences: [{ kind: 'Secret', uid: secret.metadata.uid }],
    labels: { team: 'data', 'spark-role': 'executor' },
    annotations: { note: '$(touch hacked)' },
  });
  expect(pod.spec).toMatchObject({
    restartPolicy: 'Never',
    serviceAccountName: 'reader',
    tolerations: [{ key: 'spot' }],
    nodeSelector: { pool: 'batch' },
    imagePullSecrets: [{ name: 'registry' }],
    volumes: [{ secret: { secretName: 'keys' } }, { emptyDir: {} }],
    containers: [
      {
        name: 'main',
        env: expect.arrayContaining([{ name: 'REGION', value: 'north' }]),
        resources: { requests: { cpu: '1', memory: '1408Mi' }, limits: { memory: '1408Mi', 'example.com/gpu': '1' } },
      },
      { name: 'proxy' },
    ],
  });
  expect(JSON.stringify(pod) + commandLinesBelow(job.child.pid!)).not.toContain(secretOf(lost));
  expect(JSON.stringify(pod)).not.toContain('hunter2');

  cluster.kubelet.killForMemory(pod);
  const { stderr } = await job.finishWithout(lost);
  expect(stderr).toMatch(/on node-1 was killed for using more than its 1408Mi of memory. Raise spark.executor.memory/);
  await eventually(() => expect([...cluster.objects.keys()]).toEqual(['pods/driver']));
  const granted = manifest('driver.yaml')
    .flatMap(({ rules = [] }) => rules)
    .flatMap(({ verbs, resources }) => verbs.map((verb: string) => `${verb} ${resources}`));
  expect(cluster.usedRights).toEqual(new Set(granted));
});

test('an evicted executor is replaced, under a full quota and across a break of the watch', async () => {
  const cluster = await startKubernetes();
  const job = onKubernetes(cluster);
  const [lost] = await job.mapped();
  cluster.podQuota = 1;
  await cluster.evict(cluster.kubelet.podOf(lost));
  await job.printed(/Lost executor \d. The pod \S+ on node-1 was evicted: Eviction API/);
  cluster.disconnect();
  await job.printed(/Waiting for executors. Kubernetes refused POST pods .* exceeded quota/);
  cluster.podQuota = 2;
  await job.finishWithout(lost);
  await eventually(() => expect(cluster.objects.size).toBe(0));
});

test('a driver that is killed outright leaves no pod and no Secret', async () => {
  const cluster = await startKubernetes();
  const running = onKubernetes(cluster);
  const pending = onKubernetes(cluster, { 'kubernetes.executor.request.cores': '5' });
  const executors = await running.mapped();
  await eventually(() => expect(cluster.pods()).toHaveLength(4));
  for (const job of [running, pending]) job.child.kill('SIGKILL');
  await eventually(() => expect([...cluster.objects.keys(), ...executors.filter(isRunning)]).toEqual([]));
});

test.for<[string, Record<string, string>, RegExp]>([
  ['a missing image', { 'kubernetes.container.image': 'typo' }, /on node-1 cannot pull the image typo. .*not found/],
  [
    'an image without Firesteel',
    { 'executor.firesteelCommand': 'other', 'executor.maxNumFailures': '1' },
    /could not run its command[^]*executable file not found/,
  ],
  [
    'a pod that fits no node',
    { 'kubernetes.executor.request.cores': '5', 'executor.startTimeout': '5s' },
    /startTimeout, 5 s. The pod \S+ has no node: 0\/1 nodes are available: 1 Insufficient cpu/,
  ],
  [
    'a namespace without rights',
    { 'kubernetes.namespace': 'other' },
    /refused GET pods in the namespace other: .*forbidden/,
  ],
  ['a misspelt template', { 'kubernetes.executor.podTemplateFile': 'pod.yaml' }, /refused POST pods .*schema lacks/],
])('%s fails the job, with the reason', async ([, settings, reason]) => {
  const cluster = await startKubernetes();
  const job = onKubernetes(cluster, settings, { 'pod.yaml': 'spec: { toleration: [] }' });
  expect(await job.ended).toMatchObject({ code: 1, stderr: expect.stringMatching(reason) });
  await eventually(() => expect(cluster.objects.size).toBe(0));
});

test('the manifests fit the schema, and give the gateway and the workers no rights and only flags that exist', async () => {
  const cluster = ['gateway.yaml', 'workers.yaml'].flatMap(manifest);
  for (const object of [...cluster, ...manifest('driver.yaml')]) await checkObject(object);
  expect(cluster.filter(({ kind }) => kind.includes('Role'))).toEqual([]);
  const pods = cluster.flatMap(({ spec }) => spec?.template?.spec ?? []);
  expect(pods).toHaveLength(2);
  for (const { serviceAccountName, containers } of pods) {
    const account = cluster.find(
      ({ kind, metadata }) => kind === 'ServiceAccount' && metadata.name === serviceAccountName,
    );
    expect(account.automountServiceAccountToken).toBe(false);
    const [command, ...args] = containers[0].args;
    const { stdout } = await firesteel([command, '--help']);
    for (const flag of args.filter((arg: string) => arg.startsWith('--'))) expect(stdout).toContain(`${flag} <`);
  }
});
