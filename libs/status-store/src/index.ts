export { blocksOf, sizeOf } from './cache-status.ts';
export { JOB_STATUSES, STAGE_STATUSES } from './records.ts';
export type * from './records.ts';
export { StatusStore } from './status-store.ts';
