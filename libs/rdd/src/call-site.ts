import { basename } from 'node:path';
import { userCallSite } from '@firesteel/closures';
import type { CallSite } from './lineage.ts';

/** One call of a method by the user. The RDDs and jobs that it makes are all named after it. */
export interface Call extends CallSite {
  readonly id: number;
  readonly method: string;
}

let current: Call | undefined;
let nextId = 0;

/** The method that the user called, where `method` may be one of its steps. */
export function calledMethod(method: string): string {
  return current?.method ?? method;
}

export function currentCall(method: string): Call {
  if (current) return current;
  const site = userCallSite();
  const place = site ? `${basename(site.file)}:${site.line}` : '<unknown>';
  return { id: nextId++, method, short: `${method} at ${place}`, long: site?.frames.join('\n') ?? '' };
}

/** Runs the steps of a method that is built from others. */
export function asOneCall<T>(method: string | Call, steps: () => T): T {
  const outer = current;
  current = typeof method === 'string' ? currentCall(method) : method;
  try {
    return steps();
  } finally {
    current = outer;
  }
}
