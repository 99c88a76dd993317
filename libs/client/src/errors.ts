import type { components } from './schema.ts';

export type SubmissionErrorCode =
  /** The gateway's refusals. `unreachable` also means that no master took the request, so nothing happened. */
  | components['schemas']['ErrorCode']
  /** A master answered a create with `success: false`. */
  | 'refused'
  /** The master lacks the operation: Apache Spark has no upload, list or logs. */
  | 'unsupported'
  /** Something listens at the address, but not a submission gateway. */
  | 'wrong-port'
  | 'disconnected'
  | 'timeout'
  /** A create got no answer, and may have started a driver. */
  | 'outcome-unknown';

export class SubmissionError extends Error {
  override name = 'SubmissionError';
  readonly code: SubmissionErrorCode;

  constructor(code: SubmissionErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function hasCode(error: unknown, ...codes: SubmissionErrorCode[]): error is SubmissionError {
  return error instanceof SubmissionError && codes.includes(error.code);
}

/** Whether the master was not reached or did not answer, as opposed to refusing. */
export function isConnectionFailure(error: unknown): error is SubmissionError {
  return hasCode(error, 'unreachable', 'wrong-port', 'disconnected', 'timeout');
}
