import { readFileSync } from 'node:fs';
import type { V1Container, V1EnvVar, V1OwnerReference, V1Pod, V1PodSpec } from '@kubernetes/client-node';
import type { Conf } from '@firesteel/config';
import { parse } from 'yaml';
import { EXECUTOR_VARIABLES } from '../executor-program.ts';
import { executorCommand, resourceName, slug } from '../keeper/executors.ts';
import type { ExternalContext } from '../keeper/external-manager.ts';

export const APP_LABEL = 'spark-app-selector';
export const EXECUTOR_LABEL = 'spark-exec-id';
export const SECRET_KEY = 'secret';
const SCRATCH = { name: 'firesteel-scratch', mountPath: '/var/tmp/firesteel' };

/** The client declares its types as classes, but these objects are only data. */
type Plain<Model> = { [Field in keyof Model]: Model[Field] };

/** Kubernetes expands `$(NAME)` in a command and in the values of variables. */
const literal = (text: string): string => text.replaceAll('$', () => '$$');

function readTemplate(conf: Conf): V1Pod {
  const file = conf.get('spark.kubernetes.executor.podTemplateFile');
  if (!file) return {};
  try {
    const template = parse(readFileSync(file, 'utf8'));
    if (!(template?.spec ?? template?.metadata) || (template.kind ?? 'Pod') !== 'Pod')
      throw new Error('expected a Pod');
    if (!Array.isArray(template.spec?.containers ?? [])) throw new Error('expected a list in spec.containers');
    return template;
  } catch (error) {
    throw new Error(`Cannot use the pod template ${file}: ${(error as Error).message}`);
  }
}

function variablesFromSecrets(conf: Conf): V1EnvVar[] {
  const prefix = 'spark.kubernetes.executor.secretKeyRef.';
  return Object.entries(conf.withPrefix(prefix)).map(([name, reference]) => {
    const [secret, key, ...rest] = reference.split(':');
    if (!secret || !key || rest.length > 0) throw new Error(`${prefix}${name}: expected SECRET:KEY`);
    return { name, valueFrom: { secretKeyRef: { name: secret, key } } };
  });
}

function executorContainer(template: Partial<V1Container>, context: ExternalContext): Plain<V1Container> {
  const { conf, cores, memoryMiB } = context;
  const image =
    conf.get('spark.kubernetes.executor.container.image') ??
    conf.get('spark.kubernetes.container.image') ??
    template.image;
  if (!image) throw new Error('Set spark.kubernetes.container.image to an image that has Firesteel');
  const memory = `${memoryMiB}Mi`;
  const { requests, limits, claims } = template.resources ?? {};
  const cpuLimit = conf.get('spark.kubernetes.executor.limit.cores');
  return {
    name: 'executor',
    // The status then carries the end of the log, which needs no right to read logs.
    terminationMessagePolicy: 'FallbackToLogsOnError',
    ...template,
    image,
    imagePullPolicy: conf.get('spark.kubernetes.container.image.pullPolicy') ?? template.imagePullPolicy,
    command: executorCommand(conf, ['firesteel', 'executor']).map(literal),
    args: undefined,
    env: [...(template.env ?? []), ...variablesFromSecrets(conf)],
    resources: {
      claims,
      requests: { ...requests, memory, cpu: conf.get('spark.kubernetes.executor.request.cores') ?? `${cores}` },
      limits: { ...limits, memory, ...(cpuLimit && { cpu: cpuLimit }) },
    },
  };
}

function executorSpec(template: Partial<V1PodSpec>, conf: Conf): Partial<V1PodSpec> {
  const serviceAccountName =
    conf.get('spark.kubernetes.authenticate.executor.serviceAccountName') ??
    conf.get('spark.kubernetes.authenticate.driver.serviceAccountName') ??
    template.serviceAccountName;
  const pullSecrets = conf.get('spark.kubernetes.container.image.pullSecrets').map((name) => ({ name }));
  return {
    automountServiceAccountToken: serviceAccountName ? undefined : false,
    // A Service named firesteel would add FIRESTEEL_* variables.
    enableServiceLinks: false,
    ...template,
    serviceAccountName,
    restartPolicy: 'Never',
    imagePullSecrets: [...(template.imagePullSecrets ?? []), ...pullSecrets],
    nodeSelector: {
      ...template.nodeSelector,
      ...conf.withPrefix('spark.kubernetes.node.selector.'),
      ...conf.withPrefix('spark.kubernetes.executor.node.selector.'),
    },
  };
}

/** Lays the settings over the user's pod template. It throws at once if they make no pod. */
export function podMaker(
  context: ExternalContext,
): (executorId: string, driverVariables: Record<string, string>, secret: V1OwnerReference) => V1Pod {
  const { conf, appId, appName } = context;
  const { metadata, spec } = readTemplate(conf);
  const containers = spec?.containers ?? [];
  const wanted = conf.get('spark.kubernetes.executor.podTemplateContainerName');
  const chosen = wanted ? containers.find(({ name }) => name === wanted) : containers[0];
  if (wanted && !chosen) throw new Error(`The pod template has no container named ${wanted}`);
  const container = executorContainer(chosen ?? {}, context);
  const secretMounts = Object.entries(conf.withPrefix('spark.kubernetes.executor.secrets.')).map(
    ([secretName, mountPath], index) => ({ name: `firesteel-secret-${index}`, secretName, mountPath }),
  );
  const volumes = [
    ...(spec?.volumes ?? []),
    ...secretMounts.map(({ name, secretName }) => ({ name, secret: { secretName } })),
    ...(spec?.volumes?.some(({ name }) => name === SCRATCH.name) ? [] : [{ name: SCRATCH.name, emptyDir: {} }]),
  ];
  const volumeMounts = [
    ...(container.volumeMounts ?? []),
    ...secretMounts.map(({ name, mountPath }) => ({ name, mountPath })),
    SCRATCH,
  ];

  return (executorId, driverVariables, secret) => {
    const variables = {
      ...driverVariables,
      [EXECUTOR_VARIABLES.id]: executorId,
      [EXECUTOR_VARIABLES.keepEnvironment]: '1',
    };
    const env = [
      ...(container.env!.some(({ name }) => name === 'TMPDIR') ? [] : [{ name: 'TMPDIR', value: SCRATCH.mountPath }]),
      ...container.env!,
      ...Object.entries(variables).map(([name, value]) => ({ name, value: literal(value) })),
      // Behind a service mesh or a NAT, the connection to the driver shows another address.
      { name: EXECUTOR_VARIABLES.host, valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } },
      { name: EXECUTOR_VARIABLES.secret, valueFrom: { secretKeyRef: { name: secret.name, key: SECRET_KEY } } },
    ];
    return {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: {
        name: podName(context, executorId),
        ownerReferences: [secret],
        annotations: { ...metadata?.annotations, ...conf.withPrefix('spark.kubernetes.executor.annotation.') },
        labels: {
          ...metadata?.labels,
          ...conf.withPrefix('spark.kubernetes.executor.label.'),
          'spark-app-name': slug(appName),
          'spark-role': 'executor',
          [APP_LABEL]: appId,
          [EXECUTOR_LABEL]: executorId,
        },
      },
      spec: {
        ...executorSpec(spec ?? {}, conf),
        volumes,
        containers: [{ ...container, env, volumeMounts }, ...containers.filter((other) => other !== chosen)],
      },
    };
  };
}

export function podName(context: ExternalContext, executorId: string): string {
  return `${resourceName(context)}-exec-${executorId}`;
}
