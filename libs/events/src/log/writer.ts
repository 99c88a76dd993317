import { closeSync, mkdirSync, openSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { firesteelHome, redact, VERSION, type Conf } from '@firesteel/config';
import { warnOnStderr } from '../bus.ts';
import type { ListenerEvent, Properties } from '../events.ts';
import { IN_PROGRESS, localFolder, ROLLING_PREFIX, STATUS_PREFIX } from './files.ts';
import { encodeEvent } from './spark-events.ts';
import { StageAccumulators } from './stage-accumulators.ts';

const FLUSH_DELAY_MS = 250;
const FLUSH_EVENTS = 2000;
// Logs hold settings and error messages, so other users may not read them. The group may, for a history server.
const FILE_MODE = 0o640;
const FOLDER_MODE = 0o750;

/** The folder of event logs that the settings name. */
export function eventLogFolder(conf: Conf): string {
  const folder = conf.get('spark.eventLog.dir');
  return folder === undefined ? join(firesteelHome(), 'events') : resolve(localFolder(folder));
}

function compress(bytes: Buffer): Buffer {
  const { zstdCompressSync, constants } = process.getBuiltinModule('node:zlib');
  return zstdCompressSync(bytes, { params: { [constants.ZSTD_c_checksumFlag]: 1 } });
}

/**
 * Writes one application's events in Spark's format, in batches. Each batch is a whole zstd frame, so a driver that
 * is killed leaves a readable log. A write that fails ends the log with a warning, and the application goes on.
 */
export class EventLogWriter {
  /** The log's folder if it rolls, else its file. */
  readonly path: string;
  readonly #conf: Conf;
  readonly #name: string;
  readonly #extension: string;
  readonly #isRolling: boolean;
  /** The file that is named `.inprogress` until the log is closed. */
  readonly #marker: string;
  readonly #warn: (message: string) => void;
  readonly #flush = (): void => this.flush();
  readonly #accumulators = new StageAccumulators();
  #pending: ListenerEvent[] = [];
  #timer: NodeJS.Timeout | undefined;
  #descriptor: number | undefined;
  #fileCount = 0;
  #fileBytes = 0;

  /** Throws if the log cannot be created, and never replaces another. */
  constructor(conf: Conf, appId: string, warn: (message: string) => void = warnOnStderr) {
    this.#conf = conf;
    this.#warn = warn;
    this.#name = appId.replaceAll(/[^\w-]/g, '_');
    this.#extension = conf.get('spark.eventLog.compress') ? '.zstd' : '';
    this.#isRolling = conf.get('spark.eventLog.rolling.enabled');
    const folder = eventLogFolder(conf);
    this.path = join(folder, this.#isRolling ? ROLLING_PREFIX + this.#name : this.#name + this.#extension);
    this.#marker = this.#isRolling ? join(this.path, STATUS_PREFIX + this.#name) : this.path;
    try {
      mkdirSync(folder, { recursive: true, mode: FOLDER_MODE });
      if (this.#isRolling) mkdirSync(this.path, { mode: FOLDER_MODE });
      this.#descriptor = openSync(this.#marker + IN_PROGRESS, 'wx', FILE_MODE);
      if (this.#isRolling) this.#roll();
    } catch (cause) {
      throw new Error(`Cannot create an event log under spark.eventLog.dir: ${(cause as Error).message}`, { cause });
    }
    process.on('exit', this.#flush);
    this.write({ type: 'logStart', version: `firesteel-${VERSION}` });
  }

  write(given: ListenerEvent): void {
    if (this.#descriptor === undefined) return;
    const event = this.#accumulators.complete(given);
    if (event.type === 'blockUpdated' && !this.#conf.get('spark.eventLog.logBlockUpdates.enabled')) return;
    this.#pending.push('properties' in event ? { ...event, properties: this.#redacted(event.properties) } : event);
    if (this.#pending.length >= FLUSH_EVENTS) this.flush();
    else this.#timer ??= setTimeout(this.#flush, FLUSH_DELAY_MS).unref();
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const events = this.#pending;
    if (events.length === 0) return;
    this.#pending = [];
    this.#guarded(() => {
      const lines = Buffer.from(`${events.map(encodeEvent).join('\n')}\n`);
      const bytes = this.#extension ? compress(lines) : lines;
      if (this.#isRolling && this.#fileBytes >= this.#conf.get('spark.eventLog.rolling.maxFileSize')) this.#roll();
      writeFileSync(this.#descriptor!, bytes);
      this.#fileBytes += bytes.length;
    });
  }

  /** Writes what is pending and marks the log as finished. */
  close(): void {
    this.flush();
    if (this.#descriptor !== undefined) this.#guarded(() => renameSync(this.#marker + IN_PROGRESS, this.#marker));
    this.#release();
  }

  /** A job's description, group and tags are its name in the UI, so they stay. */
  #redacted(properties: Properties = {}): Properties {
    const names = Object.entries(properties).filter(([name]) => name.startsWith('spark.job'));
    return { ...redact(properties, this.#conf), ...Object.fromEntries(names) };
  }

  #roll(): void {
    const next = openSync(
      join(this.path, `events_${++this.#fileCount}_${this.#name}${this.#extension}`),
      'wx',
      FILE_MODE,
    );
    closeSync(this.#descriptor!);
    this.#descriptor = next;
    this.#fileBytes = 0;
  }

  #guarded(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.#warn(`the event log ${this.path} ends here: ${(error as Error).message}`);
      this.#release();
    }
  }

  #release(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
    process.off('exit', this.#flush);
  }
}
