import type { components, operations } from './schema.ts';

type Schemas = components['schemas'];

export type DriverState = Schemas['DriverState'];

/** An Apache Spark master reports only the id, the state and the worker. A state that is not known passes through. */
export type Submission = Omit<Schemas['Submission'], 'driverState'> & { driverState: DriverState | (string & {}) };

export type SubmissionFilter = NonNullable<operations['list']['parameters']['query']>;

export interface SubmissionPage {
  /** Newest first. */
  submissions: Submission[];
  nextCursor?: string;
}

/** Spark's create request, less the fields that the client fills in. */
export interface CreateRequest {
  appResource: string;
  mainClass?: string;
  appArgs?: string[];
  environmentVariables?: Record<string, string>;
  sparkProperties?: Record<string, string>;
}

export interface Created {
  submissionId: string;
  /** Whether an earlier request with the same idempotency key made it. */
  repeated: boolean;
}

export interface KillOutcome {
  /** False if the submission is unknown or has ended. */
  success: boolean;
  message: string;
}

export interface ClientOptions {
  /** If unset, `FIRESTEEL_TOKEN`, `FIRESTEEL_TOKEN_FILE` or, for a loopback address, `~/.firesteel/token`. '' is none. */
  token?: string;
  /** How long to wait for an answer; 30 s if unset. An upload gets more by its size, and a log has no limit. */
  timeoutMs?: number;
  /** How long `wait`, `watch` and `logs` keep trying a gateway that they have lost; 60 s if unset. */
  reconnectMs?: number;
  /** False goes straight to the legacy gateway, as `spark.master.rest.enabled=false` does. */
  rest?: boolean;
  /** PEM text of the authorities to trust for `sparks://`, in place of Node's. */
  ca?: string | Buffer;
  /** Gets the one warning about a fallback. `console.warn` if unset. */
  onWarning?: (message: string) => void;
}

export interface CallOptions {
  signal?: AbortSignal;
}

export interface CreateOptions extends CallOptions {
  /** A repeat with this key returns the first submission. If unset, a random one covers the call's own retries. */
  idempotencyKey?: string;
}

export interface SubmitOptions extends CreateOptions {
  args?: string[];
  conf?: Record<string, string | number | boolean | undefined>;
  /** Variables for the driver and its tasks. */
  env?: Record<string, string>;
  /** The exported function to call, or the main class of a JAR. */
  mainClass?: string;
}

export interface LogOptions extends CallOptions {
  /** Goes on until the driver has ended, and then with its successor if it has one. */
  follow?: boolean;
  /** Bytes to skip. */
  offset?: number;
}
