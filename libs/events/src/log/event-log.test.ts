import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { zstdCompressSync } from 'node:zlib';
import { Conf } from '@firesteel/config';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import {
  addTaskMetrics,
  emptyTaskMetrics,
  EventLogWriter,
  findEventLogs,
  readEventLog,
  type ListenerEvent,
} from '../index.ts';
import { distinctMetrics, SAMPLE_EVENTS } from '../testing/sample-events.ts';
import { decodeEvent, encodeEvent } from './spark-events.ts';

const LINES = SAMPLE_EVENTS.map(encodeEvent);
const TEXT = `${LINES.join('\n')}\n`;

function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'firesteel-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

async function read(folder: string) {
  const [log] = await findEventLogs(folder);
  const events: ListenerEvent[] = [];
  return { log, events, damage: await readEventLog(log, (event) => events.push(event)) };
}

function readFile(name: string, content: string | Uint8Array, folder = newFolder()) {
  writeFileSync(join(folder, name), content);
  return read(folder);
}

function write(settings: Record<string, string | boolean>, events = SAMPLE_EVENTS) {
  const folder = newFolder();
  const warnings: string[] = [];
  const writer = new EventLogWriter(new Conf({ 'spark.eventLog.dir': `file:${folder}`, ...settings }), 'app', (text) =>
    warnings.push(text),
  );
  onTestFinished(() => writer.close());
  for (const event of events) {
    writer.write(event);
    writer.flush();
  }
  return { folder, writer, warnings };
}

const SINGLE = { 'spark.eventLog.rolling.enabled': false };
const SMALL_FILES = { 'spark.eventLog.rolling.maxFileSize': '300' };

test.for<{ settings: Record<string, string | boolean>; name: string }>([
  { settings: {}, name: 'eventlog_v2_app' },
  { settings: SMALL_FILES, name: 'eventlog_v2_app' },
  { settings: SINGLE, name: 'app.zstd' },
  { settings: { ...SINGLE, 'spark.eventLog.compress': false }, name: 'app' },
])('every event comes back from a log with $settings', async ({ settings, name }) => {
  const { folder, writer } = write(settings);
  expect(await read(folder)).toMatchObject({ log: { inProgress: true }, damage: undefined });
  writer.close();
  const { log, events, damage } = await read(folder);
  expect([log.name, log.inProgress, damage]).toEqual([name, false, undefined]);
  expect(log.files.length > 10).toBe(settings === SMALL_FILES);
  expect(events).toEqual([{ type: 'logStart', version: expect.any(String) }, ...SAMPLE_EVENTS]);
  expect(statSync(log.files[0].path).mode & 0o007).toBe(0);
});

test("secrets among a job's properties stay out of the log", () => {
  const properties = { 'db.password': 'hunter2', url: 'postgres://me:hunter2@db/x' };
  const { writer } = write({ ...SINGLE, 'spark.eventLog.compress': false }, [
    { type: 'jobStart', time: 1, jobId: 0, stages: [], properties },
  ]);
  writer.close();
  expect(readFileSync(writer.path, 'utf8')).toContain('db.password');
  expect(readFileSync(writer.path, 'utf8')).not.toContain('hunter2');
});

test("a block manager is written with a host and a port that Spark's reader accepts", () => {
  const blockManager = { executorId: 'driver', host: '::1', port: 0 };
  const line = encodeEvent({ type: 'blockManagerAdded', time: 1, maxMemory: 1, blockManager });
  expect(JSON.parse(line)['Block Manager ID']).toMatchObject({ Host: '[::1]', Port: 1 });
  expect(decodeEvent(line)).toMatchObject({ blockManager: { port: 0 } });
});

test("a stage's end is logged with the last values of its tasks' accumulators", async () => {
  const withoutThem = SAMPLE_EVENTS.map((event) => {
    if (event.type !== 'stageCompleted') return event;
    const { accumulables: _, ...stage } = event.stage;
    return { ...event, stage };
  });
  const { writer, folder } = write({}, withoutThem);
  writer.close();
  expect((await read(folder)).events.slice(1)).toEqual(SAMPLE_EVENTS);
});

test('a log is never replaced, and a folder that cannot be used is named', () => {
  const { folder } = write({});
  const create = (dir: string) => () => new EventLogWriter(new Conf({ 'spark.eventLog.dir': dir }), 'app');
  expect(create(folder)).toThrow(/spark.eventLog.dir.*EEXIST/);
  expect(create('s3://bucket/logs')).toThrow('local or mounted folder, not s3://bucket/logs');
});

test('a write that fails ends the log with one warning', () => {
  const { writer, warnings } = write(SMALL_FILES);
  rmSync(writer.path, { recursive: true });
  for (const event of SAMPLE_EVENTS) {
    writer.write(event);
    writer.flush();
  }
  expect(warnings).toEqual([expect.stringMatching(/ends here: ENOENT/)]);
});

test.for([
  { line: 'not json', fault: 'it is not JSON' },
  { line: '{"a":1}', fault: 'it names no event' },
  { line: '{"Event":"SparkListenerUnpersistRDD"}', fault: 'SparkListenerUnpersistRDD "RDD ID" is missing' },
  {
    line: '{"Event":"SparkListenerApplicationEnd","Timestamp":1e99}',
    fault: 'SparkListenerApplicationEnd "Timestamp" is not a time',
  },
])('a damaged line costs only itself: $fault', async ({ line, fault }) => {
  const { events, damage } = await readFile('app', LINES.toSpliced(2, 0, line, '{"Event":"Unknown"}').join('\n'));
  expect(events).toEqual(SAMPLE_EVENTS);
  expect(damage).toEqual({ message: `app, line 3: ${fault}`, count: 1 });
});

test('a cut last line is damage only in a log that was closed', async () => {
  expect((await readFile('app.inprogress', TEXT.slice(0, -9))).damage).toBeUndefined();
  expect((await readFile('app', TEXT.slice(0, -9))).damage?.message).toContain(`line ${LINES.length}`);
});

test('a cut zstd frame leaves the frames before it', async () => {
  const { folder } = write({});
  const [{ path, size }] = (await read(folder)).log.files;
  truncateSync(path, size - 20);
  const { events, damage } = await read(folder);
  expect([events.slice(1), damage]).toEqual([SAMPLE_EVENTS.slice(0, -1), undefined]);
});

test('a missing file, another codec and an endless line are named', async () => {
  const { folder, writer } = write(SMALL_FILES);
  rmSync(
    join(
      writer.path,
      readdirSync(writer.path).find((name) => name.startsWith('events_3_'))!,
    ),
  );
  expect((await read(folder)).damage?.message).toContain('file number 3 is missing');
  expect((await readFile('app.lz4', 'x')).damage?.message).toContain('lz4 is not supported');
  expect((await readFile('app.zstd', zstdCompressSync(Buffer.alloc(70 << 20, 'x')))).damage?.message).toContain(
    'longer than 64 MiB',
  );
});

test('whatever happens to bytes, the lines that it spares are read', async () => {
  const folder = newFolder();
  const edits = fc.array(fc.tuple(fc.nat(TEXT.length - 1), fc.nat(255)), { maxLength: 4 });
  const property = fc.property(edits, async (changes) => {
    const bytes = Buffer.from(TEXT);
    for (const [at, value] of changes) bytes[at] = value;
    const { events } = await readFile('app', bytes, folder);
    // A lost line end takes two lines with it.
    expect(events.length).toBeGreaterThanOrEqual(LINES.length - 2 * changes.length);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('damage to compressed bytes never throws, and spares what lies well before it', async () => {
  const folder = newFolder();
  const frames = [LINES.slice(0, 5), LINES.slice(5)].map((lines) => zstdCompressSync(`${lines.join('\n')}\n`));
  const property = fc.property(fc.nat(frames[1].length - 1), fc.nat(255), async (at, value) => {
    const bytes = Buffer.concat(frames);
    bytes[frames[0].length + at] = value;
    expect((await readFile('app.zstd', bytes, folder)).events.slice(0, 4)).toEqual(SAMPLE_EVENTS.slice(0, 4));
  });
  await fc.assert(property, { seed: 2, numRuns: 100 });
});

test('adding metrics adds each of them', () => {
  const total = emptyTaskMetrics();
  addTaskMetrics(total, distinctMetrics);
  expect(total).toEqual(distinctMetrics);
});
