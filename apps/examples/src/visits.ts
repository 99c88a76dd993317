// Visits per user, from gzipped access logs into Parquet: node visits.ts 'logs/*.gz' OUTPUT
import { SparkContext } from 'firesteel';

const [logs, output] = process.argv.slice(2);
const LONGEST_PAUSE_MS = 30 * 60_000;
// The Common Log Format: 10.0.0.1 - ada [05/Jan/2027:13:55:36 +0100] "GET / HTTP/1.1" 200 2326
const REQUEST = /^\S+ \S+ (?<user>\S+) \[(?<day>[^:]+):(?<time>[^\]]+)\] "/;

/** A visit ends with a long pause. */
function countVisits(times: number[]): number {
  return times.toSorted((a, b) => a - b).filter((time, i, all) => i === 0 || time - all[i - 1] > LONGEST_PAUSE_MS)
    .length;
}

await using sc = await SparkContext.create({ appName: 'visits' });
const unreadable = sc.longAccumulator('unreadable lines');

await sc
  .textFile(logs)
  .flatMap((line) => {
    const { user, day, time } = REQUEST.exec(line)?.groups ?? {};
    const at = Date.parse(`${day} ${time}`);
    if (Number.isNaN(at)) unreadable.add(1);
    return Number.isNaN(at) || user === '-' ? [] : [[user, at]];
  })
  .groupByKey()
  .map(([user, times]) => ({
    user,
    visits: countVisits(times),
    requests: times.length,
    lastSeen: new Date(times.reduce((a, b) => Math.max(a, b))),
  }))
  .saveAsParquetFile(output, { schema: { user: 'string', visits: 'int', requests: 'int', lastSeen: 'timestamp' } });

console.log(`Saved ${output}. Unreadable lines: ${unreadable.value}`);
