import runStep from './by-hand/steps.ts';
import { workloads, type Threads } from './by-hand/workloads.ts';
import { serve } from './protocol.ts';

await serve<Threads>(workloads, { ways: 1, call: async (name, ...args) => runStep([name, ...args]) as never });
