import type { Conf } from '@firesteel/config';
import type { Logger, WorkerOptions } from '../api.ts';
import type { BundleCache } from './bundle-cache.ts';
import type { MasterLink } from './master-link.ts';

/** What the drivers and executors of one worker share. */
export interface WorkerContext {
  readonly options: WorkerOptions;
  readonly conf: Conf;
  readonly log: Logger;
  readonly master: MasterLink;
  readonly bundles: BundleCache;
  /** Where others reach this machine; known from the first connection on. */
  host: string;
}
