import { availableParallelism } from 'node:os';
import { Piscina } from 'piscina';
import { workloads, type Threads } from './by-hand/workloads.ts';
import { serve } from './protocol.ts';

const ways = availableParallelism();
await using pool = new Piscina({
  filename: import.meta.resolve('./by-hand/steps.ts'),
  minThreads: ways,
  maxThreads: ways,
});
await serve<Threads>(workloads, { ways, call: (name, ...args) => pool.run([name, ...args]) });
