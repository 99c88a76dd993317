import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { convertProcessSignalToExitCode } from 'node:util';
import { CLI, temporaryFolder } from '../../../testing/processes.ts';

/** The one image that can be pulled. Its `firesteel` is this checkout's. */
const IMAGE = 'registry.example.com/firesteel:1';
const NODE_CORES = 4;

/** Stands in for the scheduler and for one node, which runs each pod's first container as a plain process. */
export class Kubelet {
  readonly #containers = new Map<any, ChildProcess>();
  readonly #changed: (pod: any) => void;
  readonly #secret: (name: string) => any;

  constructor(changed: (pod: any) => void, secret: (name: string) => any) {
    this.#changed = changed;
    this.#secret = secret;
  }

  podOf(pid: number) {
    return this.#containers.entries().find(([, child]) => child.pid === pid)![0];
  }

  run(pod: any): void {
    const [container] = pod.spec.containers;
    const { name, image, resources } = container;
    const setState = (phase: string, state: object) => {
      Object.assign(pod.status, { phase, containerStatuses: [{ name, image, state }] });
      this.#changed(pod);
    };
    if (Number(resources.requests.cpu) > NODE_CORES) {
      const message = '0/1 nodes are available: 1 Insufficient cpu.';
      pod.status.conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }];
      return this.#changed(pod);
    }
    pod.spec.nodeName = 'node-1';
    if (image !== IMAGE) {
      const message = `failed to pull and unpack image "${image}": failed to resolve reference "${image}": ${image}: not found`;
      return setState('Pending', { waiting: { reason: 'ErrImagePull', message } });
    }

    const env: Record<string, string> = { NODE_OPTIONS: process.env.NODE_OPTIONS ?? '' };
    const expand = (text: string) =>
      text.replaceAll(/\$\$|\$\((\w+)\)/g, (all, key) => (key ? (env[key] ?? all) : '$'));
    for (const { name, value, valueFrom: { secretKeyRef, fieldRef } = {} as any } of container.env) {
      if (secretKeyRef) env[name] = this.#secret(secretKeyRef.name).stringData[secretKeyRef.key];
      else env[name] = fieldRef?.fieldPath === 'status.podIP' ? '127.0.0.1' : expand(value);
    }
    if (container.volumeMounts.some(({ mountPath }: any) => mountPath === env.TMPDIR)) env.TMPDIR = temporaryFolder();
    const [program, ...args] = container.command.map(expand);
    if (program !== 'firesteel') {
      const message = `exec: "${program}": executable file not found in $PATH`;
      return setState('Failed', { terminated: { reason: 'StartError', exitCode: 128, message } });
    }
    const child = spawn(process.execPath, [CLI, ...args], { env, stdio: ['ignore', 'ignore', 'pipe'] });
    let message = '';
    child.stderr.on('data', (text) => (message += text));
    this.#containers.set(pod, child);
    setState('Running', { running: {} });
    child.on('exit', (code, signal) => {
      this.#containers.delete(pod);
      const exitCode = code ?? convertProcessSignalToExitCode(signal!);
      const reason = this.#outOfMemory.has(pod) ? 'OOMKilled' : exitCode ? 'Error' : 'Completed';
      setState(exitCode ? 'Failed' : 'Succeeded', { terminated: { reason, exitCode, message } });
    });
  }

  readonly #outOfMemory = new Set<any>();

  killForMemory(pod: any): void {
    this.#outOfMemory.add(pod);
    this.#containers.get(pod)!.kill('SIGKILL');
  }

  async stop(pod: any): Promise<void> {
    const child = this.#containers.get(pod);
    if (child?.kill()) await once(child, 'exit');
  }
}
