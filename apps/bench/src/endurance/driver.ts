// What gateway.ts submits. Its argument says how it behaves.
import { spawn } from 'node:child_process';

const [behaviour] = process.argv.slice(2);
console.log('started');
if (behaviour === 'throw') throw new Error('On purpose');
if (behaviour === 'crash') process.kill(process.pid, 'SIGKILL');
if (behaviour === 'hang') setInterval(() => {}, 1000);
if (behaviour === 'leave a child') spawn('sleep', ['600'], { stdio: 'ignore', argv0: process.cwd() }).unref();
if (behaviour.startsWith('compute')) {
  const { SparkContext } = await import('firesteel');
  const sc = await SparkContext.create({ conf: { 'spark.ui.port': 0, 'spark.cores.max': 1 } });
  await sc.range(0, 1000, 1, 2).distinct().count();
  if (behaviour === 'compute and crash') process.kill(process.pid, 'SIGKILL');
  await sc.stop();
}
