// Replaying a large log of Spark's, beside its History Server: node apps/bench/src/monitoring/replay.ts [--tasks 100000]
import {
  existsSync,
  mkdirSync,
  mkdtempDisposableSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import { disposable, startSparkHistory } from '../../../e2e/src/monitoring/testing/spark.ts';
import { CLI, start } from '../../../e2e/testing/processes.ts';
import { startManyTasksOnSpark } from './spark-application.ts';

// A server replays a log once, so each round needs a copy under another id. The later rounds find the JVM warm.
const IDS = ['copy-1', 'copy-2', 'copy-3'];

async function writeLogs(folder: string, tasks: number): Promise<void> {
  using scratch = mkdtempDisposableSync(`${folder}-`);
  await using spark = startManyTasksOnSpark(tasks, {
    'spark.eventLog.enabled': 'true',
    'spark.eventLog.dir': scratch.path,
    'spark.eventLog.rolling.enabled': 'false',
  });

  const { code, stderr } = await spark.ended;
  if (code !== 0) throw new Error(stderr);
  const [name] = readdirSync(scratch.path).filter((file) => file.endsWith('.zstd'));
  const log = zstdDecompressSync(readFileSync(join(scratch.path, name)));
  const headLength = log.indexOf('\n', log.indexOf('SparkListenerApplicationStart'));
  mkdirSync(join(scratch.path, 'copies'));
  for (const id of IDS) {
    const head = Buffer.from(log.toString('utf8', 0, headLength).replaceAll(name.replace('.zstd', ''), id));
    writeFileSync(
      join(scratch.path, 'copies', `${id}.zstd`),
      zstdCompressSync(Buffer.concat([head, log.subarray(headLength)])),
    );
  }
  renameSync(join(scratch.path, 'copies'), folder);
  console.log(`Each log has ${Math.round(log.length / 1e6)} MB of JSON`);
}

async function replay(url: string, id: string): Promise<{ seconds: number; stages: unknown }> {
  const startedAt = performance.now();
  const stages: unknown = await (await fetch(`${url}/api/v1/applications/${id}/stages`)).json();
  return { seconds: (performance.now() - startedAt) / 1000, stages };
}

const tasks = Number(parseArgs({ options: { tasks: { type: 'string', default: '100000' } } }).values.tasks);
const folder = join(tmpdir(), `firesteel-bench-event-logs-${tasks}`);
if (!existsSync(folder)) await writeLogs(folder, tasks);

await using spark = await startSparkHistory(folder, IDS.length, '4g');
await using ours = disposable(
  start(process.execPath, [CLI, 'history', '--dir', folder, '--port', '0', '--auth', 'none']),
);
const [, url] = await ours.printed(/at (\S+)\n/);
await fetch(`${url}/api/v1/applications`);
for (const id of IDS) {
  const [theirs, mine] = [await replay(spark.url, id), await replay(url, id)];
  if (!isDeepStrictEqual(theirs.stages, mine.stages)) throw new Error(`The servers disagree on the stages of ${id}`);
  const times = `Spark ${theirs.seconds.toFixed(2)} s, Firesteel ${mine.seconds.toFixed(2)} s`;
  console.log(`${id}: ${times}, ${(theirs.seconds / mine.seconds).toFixed(1)}x as fast`);
}
