import { keepManager } from './keeper/keeper.ts';

await keepManager();
