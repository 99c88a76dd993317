import { supervise } from './worker/supervisor.ts';

await supervise(process.argv[2]);
