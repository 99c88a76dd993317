export { loadPools, type PoolDefinition } from '@firesteel/task-scheduler';
export type * from './protocol.ts';
export { Scheduler } from './scheduler.ts';
