import { findEventLogs, readEventLog, type Damage, type EventLog } from '@firesteel/events';
import { StatusStore, type Application } from '@firesteel/status-store';
import type { ApplicationView } from '../application.ts';
import { sum } from '../measures.ts';

const MAX_REPLAYS = 10;
const MAX_FOLDERS = 100;
// A listing checks every line of a log up to this size. Damage inside a larger one shows once it has been opened.
const MAX_CHECKED_BYTES = 1024 * 1024;

export interface ListedLog {
  log: EventLog;
  /** Absent if the log names no application. */
  application?: Application;
  damage?: string;
}

/** Makes `key` the newest entry, and drops the oldest beyond `limit`. */
function touch<Key, Value>(cache: Map<Key, Value>, key: Key, value: Value, limit: number): Value {
  cache.delete(key);
  cache.set(key, value);
  if (cache.size > limit) cache.delete(cache.keys().next().value!);
  return value;
}

const sizeOf = ({ files }: EventLog): number => sum(files.map(({ size }) => size));
const versionOf = (log: EventLog): string => `${log.name} ${sizeOf(log)} ${log.modifiedTime} ${log.inProgress}`;

function describeDamage(log: EventLog, { application }: StatusStore, damage: Damage | undefined): string | undefined {
  if (damage) return damage.count > 1 ? `${damage.message} (and ${damage.count - 1} more)` : damage.message;
  if (log.inProgress) return undefined;
  if (!application) return `${log.name} names no application`;
  return application.endTime === undefined ? `${log.name} is cut short: the application's end is missing` : undefined;
}

async function summarize(log: EventLog): Promise<ListedLog> {
  const store = new StatusStore();
  const apply: Parameters<typeof readEventLog>[1] = (event) => {
    if (event.type === 'logStart' || event.type.startsWith('application')) store.apply(event);
  };
  let damage: Damage | undefined;
  if (sizeOf(log) <= MAX_CHECKED_BYTES) {
    damage = await readEventLog(log, apply);
  } else {
    const only = /SparkListener(LogStart|ApplicationStart)/;
    damage = await readEventLog(log, apply, { only, isDone: () => store.application !== undefined });
    // A few events can follow the application's end, and start another file.
    const tail = { ...log, files: log.inProgress ? [] : log.files.slice(-2) };
    damage ??= await readEventLog(tail, apply, { only: /SparkListenerApplicationEnd/ });
  }
  return { log, application: store.application, damage: describeDamage(log, store, damage) };
}

/** The event logs of folders, listed and replayed on demand. A log is read again only when it has changed. */
export class History {
  readonly #listings = new Map<string, Promise<ListedLog[]>>();
  readonly #replays = new Map<ListedLog, Promise<ApplicationView>>();

  /** Those that ended last come first. Of two logs of one application, the sound one comes first. */
  list(folder: string): Promise<ListedLog[]> {
    const earlier = this.#listings.get(folder)?.catch(() => []);
    return touch(this.#listings, folder, this.#scan(folder, earlier), MAX_FOLDERS);
  }

  /** Finds a log by its own name or its application's id. Without an attempt's id it is the last attempt. */
  async find(folder: string, id: string, attemptId?: string): Promise<ListedLog | undefined> {
    const pick = (logs: ListedLog[] = []): ListedLog | undefined =>
      logs.find(({ application: app }) => app?.id === id && (attemptId === undefined || app.attemptId === attemptId)) ??
      logs.find(({ log, application }) => application && log.name === id);
    const known = pick(await this.#listings.get(folder)?.catch(() => []));
    return known?.application?.endTime === undefined ? pick(await this.list(folder)) : known;
  }

  open(listed: ListedLog): Promise<ApplicationView> {
    return touch(this.#replays, listed, this.#replays.get(listed) ?? replay(listed), MAX_REPLAYS);
  }

  async #scan(folder: string, earlier: Promise<ListedLog[]> | undefined): Promise<ListedLog[]> {
    const unchanged = new Map((await earlier)?.map((listed) => [versionOf(listed.log), listed]));
    const logs: ListedLog[] = [];
    for (const log of await findEventLogs(folder)) {
      logs.push(unchanged.get(versionOf(log)) ?? (await summarize(log)));
      unchanged.delete(versionOf(log));
    }
    for (const outdated of unchanged.values()) this.#replays.delete(outdated);
    const endOf = ({ application }: ListedLog): number => application?.endTime ?? -1;
    const startOf = ({ application }: ListedLog): number => application?.startTime ?? -1;
    return logs.sort(
      (a, b) => endOf(b) - endOf(a) || startOf(b) - startOf(a) || Number(!!a.damage) - Number(!!b.damage),
    );
  }
}

async function replay(listed: ListedLog): Promise<ApplicationView> {
  const { log } = listed;
  const store = new StatusStore();
  const damage = await readEventLog(log, (event) => store.apply(event));
  listed.damage = describeDamage(log, store, damage);
  const lastKnownTime = store.application?.endTime ?? Math.floor(log.modifiedTime);
  return { store, log, damage: listed.damage, now: () => lastKnownTime };
}
