import type { Created, CreateRequest, KillOutcome, Submission, SubmissionFilter, SubmissionPage } from './types.ts';

/** One way to talk to one master. Its failures are `SubmissionError`s, or the reason of the signal. */
export interface Transport {
  /** Apache Spark and Mesos have none of the additions, and ignore idempotency keys. */
  readonly isFiresteel: boolean;
  create(request: Required<CreateRequest>, idempotencyKey: string, signal: AbortSignal): Promise<Created>;
  status(submissionId: string, signal: AbortSignal): Promise<Submission | undefined>;
  kill(submissionId: string, signal: AbortSignal): Promise<KillOutcome>;
  killAll(signal: AbortSignal): Promise<void>;
  clear(signal: AbortSignal): Promise<void>;
  ready(signal: AbortSignal): Promise<boolean>;
  list(filter: SubmissionFilter, signal: AbortSignal): Promise<SubmissionPage>;
  /** The status once it is final or has left the state that it had, and after `timeoutMs` at the latest. */
  wait(last: Submission, timeoutMs: number, signal: AbortSignal): Promise<Submission | undefined>;
  logs(submissionId: string, offset: number, follow: boolean, signal: AbortSignal): AsyncIterable<Uint8Array>;
  hasUpload(digest: string, signal: AbortSignal): Promise<boolean>;
  upload(bytes: Uint8Array, signal: AbortSignal): Promise<void>;
  close(): void;
}
