import { SparkContext } from 'firesteel';
import { heldOut } from './held-out.ts';
import { workloads } from './jobs.ts';
import { moreWorkloads } from './more-jobs.ts';
import { serve } from './protocol.ts';

const watched = process.env.BENCH_UI ?? 'false';
await using sc = await SparkContext.create({ appName: process.argv[2], conf: { 'spark.ui.enabled': watched } });
await serve({ ...workloads, ...moreWorkloads, ...heldOut }, { sc });
