export { BundleError } from '@firesteel/bundle';
export { ConfigError } from '@firesteel/config';
export { SubmissionClient } from './client.ts';
export { isConnectionFailure, SubmissionError, type SubmissionErrorCode } from './errors.ts';
export type { components, operations, paths } from './schema.ts';
export type * from './types.ts';
