/** What executors on a cluster need beside those in local mode, which never loads this. */
export { LEAST_SLOT_BYTES, planSlotMemory } from '../memory-plan.ts';
export { BlockClient } from './block-client.ts';
export { blocksInFolder, blocksInMemory } from './block-server.ts';
export { fetchInputs } from './fetch-inputs.ts';
export type { BlockProtocol } from './protocol.ts';
