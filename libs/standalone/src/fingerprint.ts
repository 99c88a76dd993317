import { hash } from 'node:crypto';
import { RpcError, type SubmissionRequest } from '@firesteel/rpc';

const MAX_REQUEST_BYTES = 1024 * 1024;

/** The same for equal requests, whatever the order of their keys. Refuses one that is too large to store. */
export function fingerprintOf(request: SubmissionRequest): string {
  const { appResource, mainClass = '', appArgs = [], environmentVariables = {}, sparkProperties } = request;
  const sorted = (record: Record<string, string>): unknown =>
    Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));
  const canonical = JSON.stringify([
    appResource,
    mainClass,
    appArgs,
    sorted(environmentVariables),
    sorted(sparkProperties),
  ]);
  if (Buffer.byteLength(canonical) > MAX_REQUEST_BYTES) throw new RpcError('too-large', 'A request is at most 1 MiB');
  return hash('sha256', canonical);
}
