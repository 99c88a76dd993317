export const count = 0;
export { count as total } from './counter.ts';
