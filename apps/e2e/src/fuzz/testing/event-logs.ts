import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { zstdCompressSync } from 'node:zlib';
import { findEventLogs, readEventLog } from '@firesteel/events';
import { startHistoryServer } from '@firesteel/ui';
import { mutateBytes, mutateField, pick, type Random } from './mutate.ts';

const sample = readFileSync(join(import.meta.dirname, '../../monitoring/fixtures/event-logs/local-1799164390202'));
const compressed = zstdCompressSync(sample);
const lines = String(sample).trim().split('\n');
const folder = mkdtempSync(join(tmpdir(), 'fuzz-'));
const history = await startHistoryServer({ folder, host: '127.0.0.1', port: 0, auth: 'none' });

const PAGES = ['jobs/', 'stages/', 'storage/', 'environment/', 'executors/'];
const RESOURCES = ['jobs', 'stages?details=true&withSummaries=true', 'allexecutors', 'storage/rdd', 'environment'];
let logCount = 0;

function withChangedFields(random: Random): string {
  const events = lines.map((line) => JSON.parse(line));
  for (let left = 1 + random(40); left > 0; left--) {
    mutateField(random, pick(random, events));
  }
  if (random(2) === 0) events.splice(random(events.length), random(3), pick(random, events));
  return events.map((event) => JSON.stringify(event)).join('\n');
}

/** Damage is reported with its file and line, and the history server shows whatever is left. */
export async function eventLogs(random: Random) {
  const [name, content] = pick(random, [
    () => [`log-${logCount++}`, mutateBytes(random, sample)],
    () => [`log-${logCount++}.zstd`, mutateBytes(random, compressed)],
    () => [`log-${logCount++}`, withChangedFields(random)],
    () => [`log-${logCount++}`, withChangedFields(random)],
  ])() as [string, Buffer | string];
  writeFileSync(join(folder, name), content);
  const damage = await readEventLog((await findEventLogs(folder))[0], () => {});
  if (damage) assert.match(damage.message, /^log-\d+(\.zstd)?, line \d+: (?!Cannot read prop)/);

  const details = [`jobs/job/?id=${random(3)}`, `stages/stage/?id=${random(6)}&attempt=0`];
  for (const path of [
    '/',
    ...[...PAGES, ...details].map((page) => `/history/${name}/${page}`),
    ...RESOURCES.map((resource) => `/api/v1/applications/${name}/${resource}`),
  ]) {
    const response = await fetch(history.url + path);
    const text = await response.text();
    assert(response.ok || response.status === 404, `${path} answered ${response.status}: ${text.slice(-300)}`);
  }
  rmSync(join(folder, name));
  return damage?.message;
}
