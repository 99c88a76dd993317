import {
  isFinalState,
  RpcError,
  type KillOutcome,
  type SubmissionRequest,
  type SubmissionStatus,
} from '@firesteel/rpc';
import type { Caller, SubmissionService } from '@firesteel/standalone';
import { FORWARDED_ID_PREFIX, type SparkForwarder } from './forwarder.ts';
import { mergedList } from './merged-list.ts';
import type { Forwarded } from './store.ts';

export const isForwarded = (submissionId: string): boolean => submissionId.startsWith(FORWARDED_ID_PREFIX);

/** A Python job may come as arguments to one of Spark's own classes, with no resource. */
function isForApacheSpark({ appResource, mainClass }: SubmissionRequest): boolean {
  return /\.(jar|py)([?#]|$)/i.test(appResource) || Boolean(mainClass?.startsWith('org.apache.spark.'));
}

/** One caller's submissions, with those of JARs and Python files going to Apache Spark. */
export function withForwarding(own: SubmissionService, caller: Caller, forwarder: SparkForwarder): SubmissionService {
  const { store } = forwarder;
  const onlyOwner = caller.role === 'admin' ? undefined : caller.name;
  const isVisible = (record: Forwarded): boolean => onlyOwner === undefined || record.status.owner === onlyOwner;
  const find = (id: string): Forwarded | undefined => [store.get(id)].find((record) => record && isVisible(record));

  const kill = (id: string): KillOutcome => {
    const record = find(id);
    if (!record || record.status.endedAt !== undefined) return own.kill(id);
    forwarder.kill(record);
    return { success: true, message: `Kill request for ${id} submitted` };
  };

  const wait: SubmissionService['wait'] = async (request, options) => {
    const { submissionId, from, timeoutMs } = request;
    const limits = [options?.signal, timeoutMs === undefined ? undefined : AbortSignal.timeout(timeoutMs)];
    const signal = AbortSignal.any(limits.filter((limit) => limit !== undefined));
    for (let status: SubmissionStatus | undefined; (status = find(submissionId)?.status);) {
      if (signal.aborted || isFinalState(status.driverState) || (from && from !== status.driverState)) return status;
      await forwarder.changed(submissionId, signal).catch(() => options?.signal?.throwIfAborted());
    }
    return own.wait(request, options);
  };

  return {
    create: (request) => (isForApacheSpark(request) ? forwarder.create(caller.name, request) : own.create(request)),
    status: (id) => (isForwarded(id) ? find(id)?.status : own.status(id)),
    kill,
    wait,
    list: (filter) => mergedList(own, store, filter, onlyOwner),
    // Only what went through this gateway: Spark's own killall and clear would reach everyone's drivers.
    killAll() {
      own.killAll();
      for (const record of store.unfinished().filter(isVisible)) forwarder.kill(record);
    },
    clear() {
      own.clear();
      store.removeEnded(Date.now(), onlyOwner);
    },
    logs(range, options) {
      if (!find(range.submissionId)) return own.logs(range, options);
      throw new RpcError('not-found', "Apache Spark keeps this driver's log in its worker's folder");
    },
    logSize: (id) => (find(id) ? 0 : own.logSize(id)),
    hasUpload: (digest) => own.hasUpload(digest),
    upload: (body) => own.upload(body),
    eventLogFolder: (id) => own.eventLogFolder(id),
    liveUi: (id) => own.liveUi(id),
  };
}
