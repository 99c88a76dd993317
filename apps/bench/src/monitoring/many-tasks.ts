// The twin of many_tasks.py.
import { text } from 'node:stream/consumers';
import { SparkContext } from 'firesteel';

await using sc = await SparkContext.create({
  appName: 'many-tasks',
  master: 'local[2]',
  conf: { 'spark.ui.port': '0' },
});
const cached = sc.parallelize([1, 1, 1, 1], 4).cache();
await cached.count();
const tasks = Number(process.argv[2]);
await sc.parallelize(new Array(tasks).fill(1), tasks).count();
console.log('UI', sc.ui.signInUrl);
await text(process.stdin);
// An RDD that nothing refers to would have left the Storage page by now.
await cached.unpersist();
