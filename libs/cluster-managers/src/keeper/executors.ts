/** How executors are started, named, sized and described, whatever the manager. */
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import type { Conf } from '@firesteel/config';
import { EXECUTOR_PROGRAM } from '../executor-program.ts';
import type { ExternalContext } from './external-manager.ts';

export const MIB: number = 2 ** 20;
export const LEAST_OVERHEAD_MIB = 384;
const TAIL_CHARACTERS = 2000;

export const MEMORY_ADVICE = 'Raise spark.executor.memory or spark.executor.memoryOverhead';

export function memoryWithOverheadMiB(conf: Conf, memoryBytes: number): number {
  const overhead = conf.get('spark.executor.memoryOverhead') ?? Math.max(memoryBytes / 10, LEAST_OVERHEAD_MIB * MIB);
  return Math.ceil((memoryBytes + overhead) / MIB);
}

export function executorCommand(conf: Conf, otherwise = [process.execPath, EXECUTOR_PROGRAM]): string[] {
  const firesteel = conf.get('spark.executor.firesteelCommand');
  return firesteel?.length ? [...firesteel, 'executor'] : otherwise;
}

/** At most 30 characters of a name, in the form that Kubernetes allows and no tool takes for a list or a pattern. */
export function slug(name: string): string {
  const plain = name.toLowerCase().replaceAll(/[^a-z\d]+/g, '-');
  return plain.slice(0, 30).replaceAll(/^-|-$/g, '') || 'app';
}

/** Unique to the application, and recognizable in a manager's listing. */
export function resourceName({ appName, appId }: Pick<ExternalContext, 'appName' | 'appId'>): string {
  return `${slug(appName)}-${appId}`;
}

export function describeSize({ cores, memoryMiB }: ExternalContext): string {
  return `${cores} core${cores === 1 ? '' : 's'} and ${memoryMiB} MiB`;
}

/** Completes "The executor …". A shell, `srun` and a container runtime give a signal as 128 more than its number. */
export function describeExit(code: number | null, signal?: string | null): string {
  signal ??= Object.entries(constants.signals).find(([, number]) => number + 128 === code)?.[0];
  return signal ? `was killed by ${signal}` : `exited with code ${code}`;
}

/** A sentence on an executor's end, followed by its last output. */
export function describeEnd(subject: string, code: number | null, output: string): string {
  const hint =
    code === 127
      ? ". Install Node and Firesteel there at the driver's paths, or set spark.executor.firesteelCommand"
      : '';
  return withOutput(`${subject} ${describeExit(code)}${hint}`, output);
}

export function withOutput(sentence: string, output: string): string {
  const tail = output.slice(-TAIL_CHARACTERS).trim();
  return tail ? `${sentence}. Its last output:\n${tail}` : sentence;
}

/** Reads streams to their end, and returns a way to get the last of what they have given. */
export function followTail(...streams: Readable[]): () => string {
  let tail = '';
  for (const stream of streams) {
    stream.setEncoding('utf8').on('data', (text) => (tail = (tail + text).slice(-TAIL_CHARACTERS)));
  }
  return () => tail;
}
