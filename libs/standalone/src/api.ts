import type { Conf } from '@firesteel/config';
import type {
  CreatedSubmission,
  DriverState,
  KillOutcome,
  LogRange,
  ServerTls,
  SubmissionFilter,
  SubmissionPage,
  SubmissionRequest,
  SubmissionStatus,
  Upload,
} from '@firesteel/rpc';

export const ROLES = ['submit', 'worker', 'admin'] as const;
export type Role = (typeof ROLES)[number];

/** The holder of a token. The admin token's name is `admin`. */
export interface Caller {
  name: string;
  role: Role;
}

/** Whoever sends no token, under `--auth none`. */
export const ANONYMOUS: Caller = { name: 'anonymous', role: 'admin' };

/** The part of pino that the master and the worker use. */
export type Logger = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;

/**
 * The submissions as one caller sees them: `SubmissionProtocol` within the process. Refusals are `RpcError`s. Another
 * owner's submission is as good as unknown, for which `wait` and `logs` throw `not-found`.
 */
export interface SubmissionService {
  /** Returns once the submission is on disk. */
  create(request: SubmissionRequest): Promise<CreatedSubmission>;
  status(submissionId: string): SubmissionStatus | undefined;
  kill(submissionId: string): KillOutcome;
  killAll(): void;
  clear(): void;
  list(filter: SubmissionFilter): SubmissionPage;
  wait(
    request: { submissionId: string; from?: DriverState; timeoutMs?: number },
    options?: { signal?: AbortSignal },
  ): Promise<SubmissionStatus>;
  logs(range: LogRange, options?: { signal?: AbortSignal }): AsyncIterable<Uint8Array>;
  /** The bytes of the log so far. */
  logSize(submissionId: string): number;
  hasUpload(digest: string): boolean;
  upload(body: AsyncIterable<Uint8Array>): Promise<Upload>;
  /** The folder with this submission's event logs alone, which arrive when its driver ends. */
  eventLogFolder(submissionId: string): string | undefined;
  /** Reaches the UI of the submission's running application, through the connection that its driver opened. */
  liveUi(submissionId: string): UiFetch | undefined;
}

export interface UiRequest {
  method: string;
  /** With its query, such as `/jobs/?id=3`. */
  path: string;
  headers: Record<string, string>;
  body?: Uint8Array;
}

/** The driver asks for no token. Redirects are returned, not followed. */
export type UiFetch = (request: UiRequest, signal?: AbortSignal) => Promise<Response>;

export interface WorkerSummary {
  id: string;
  host: string;
  rack?: string;
  cores: number;
  coresused: number;
  coresfree: number;
  /** In MiB, as is all memory in a summary. */
  memory: number;
  memoryused: number;
  memoryfree: number;
  state: 'ALIVE' | 'DECOMMISSIONED' | 'UNKNOWN' | 'DEAD';
  lastheartbeat: number;
}

export interface ApplicationSummary {
  id: string;
  name: string;
  user: string;
  cores: number;
  starttime: number;
  submitdate: string;
  duration: number;
  state: 'WAITING' | 'RUNNING' | 'FINISHED' | 'FAILED';
  /** Why it waits for executors. */
  reason?: string;
}

export interface DriverSummary {
  id: string;
  starttime: string;
  submitdate: string;
  state: DriverState;
  cores: number;
  memory: number;
  worker: string;
}

/** What a Spark master serves at `/json`. */
export interface ClusterSummary {
  url: string;
  status: 'ALIVE' | 'RECOVERING';
  workers: WorkerSummary[];
  aliveworkers: number;
  cores: number;
  coresused: number;
  memory: number;
  memoryused: number;
  resources: never[];
  resourcesused: never[];
  activeapps: ApplicationSummary[];
  completedapps: ApplicationSummary[];
  activedrivers: DriverSummary[];
  completeddrivers: DriverSummary[];
}

export interface MasterOptions {
  /** Holds the database, bundles and logs. A second master on the same folder is refused. */
  stateFolder: string;
  /** The admin token. */
  token: string;
  /** The RPC port binds to loopback, and to a free port, unless these are set. */
  host?: string;
  port?: number;
  tls?: ServerTls;
  /** Takes a client without a token for an admin named `anonymous`: `--auth none`. Workers still need one. */
  allowAnonymous?: boolean;
  /** The master's own settings. Those that are not about the master or a worker are defaults for every submission. */
  conf?: Conf;
  /** Changes what callers get, both from `submissions` and on the RPC port. */
  wrapSubmissions?: (service: SubmissionService, caller: Caller) => SubmissionService;
  /** Nothing is logged if unset. */
  log?: Logger;
}

export interface RunningMaster extends AsyncDisposable {
  readonly port: number;
  /** `spark://HOST:PORT` or `sparks://HOST:PORT` of the RPC port, as this machine reaches it. */
  readonly url: string;
  /** For workers on this machine. With TLS it is a plain port on loopback, which a certificate seldom names. */
  readonly localUrl: string;
  /** The holder of the admin token or of a named token. */
  authenticate(token: string): Caller | undefined;
  /** Throws `forbidden` for a worker's token. */
  submissions(caller: Caller): SubmissionService;
  /** Grows when ended submissions are forgotten, which is the only way that their statuses change. */
  forgottenCount(): number;
  /** Why submissions would be refused now, if they would. */
  unreadiness(): string | undefined;
  /** Lists only the applications and drivers that the caller may see. */
  summary(caller: Caller): ClusterSummary;
  /** In Prometheus's text format. */
  metrics(): Promise<string>;
  /** Running drivers go on, and the next master on this folder adopts them. */
  close(): Promise<void>;
}

export interface WorkerOptions {
  /** The master's RPC port, as `spark://HOST:PORT` or `sparks://HOST:PORT`. `NODE_EXTRA_CA_CERTS` adds a private CA. */
  master: string;
  /** The admin token or one with the role `worker`. */
  token: string | undefined;
  /**
   * The file that Node runs as a driver, with the job's arguments. It finds the job in `FIRESTEEL_JOB_FILE`, and
   * `FIRESTEEL_MAIN_CLASS` if one was named.
   */
  driverProgram: string;
  /** The file that Node runs as an executor. It calls `readExecutorLaunch` first. */
  executorProgram: string;
  /** Holds the worker's identity, bundles and work. If unset, the first of `$FIRESTEEL_HOME/work/N` that is not in use. */
  workFolder?: string;
  /** All of the machine's if unset. */
  cores?: number;
  /** The machine's or container's less 1 GiB, and at least half of it, if unset. */
  memoryBytes?: number;
  /** Where others reach this machine. If unset, its address on the connection to the master. */
  host?: string;
  rack?: string;
  conf?: Conf;
  log?: Logger;
}

export interface RunningWorker extends AsyncDisposable {
  readonly id: string;
  /** Resolves at the first registration. Until then, and after a lost connection, the worker keeps trying. */
  readonly registered: Promise<void>;
  /** Resolves once the worker has ended, and rejects if that is because the master refused it. */
  readonly ended: Promise<void>;
  /** Takes no more work, waits up to `spark.worker.drainTimeout` for what runs, then stops. */
  drain(): Promise<void>;
  /** Ends its drivers and executors and leaves the cluster. Disposing does the same. */
  stop(): Promise<void>;
  /** Ends, but leaves its drivers running for the next worker on this folder to adopt. */
  detach(): Promise<void>;
}

export interface NamedToken extends Caller {
  createdAt: number;
}

/** The named tokens of a state folder. Changes take effect at once in a master that runs on it. */
export interface Tokens extends Disposable {
  /** Returns the token, of which only a hash is kept. */
  create(name: string, role: Role): string;
  list(): NamedToken[];
  /** Whether there was a token of this name. */
  revoke(name: string): boolean;
}
