/**
 * The data workloads without an engine, over `Map` and arrays. A scan reads files and splits what it finds into
 * `ways` shares by key; a finish takes one share from each scan. The plain loop has one scan and one share.
 */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { closest, type Cluster, type LogEntry, type Totals } from '../common.ts';

function forEachLine(files: string[], visit: (line: string) => void): void {
  for (const file of files) for (const line of readFileSync(file, 'utf8').split('\n')) if (line !== '') visit(line);
}

function wayOf(key: string, ways: number): number {
  let hash = 0;
  for (let i = 0; i < key.length; i++) hash = (Math.imul(hash, 31) + key.charCodeAt(i)) | 0;
  return (hash >>> 0) % ways;
}

function split<T>(items: Iterable<T>, ways: number, way: (item: T) => number): T[][] {
  const shares = Array.from({ length: ways }, (): T[] => []);
  for (const item of items) shares[way(item)].push(item);
  return shares;
}

type Entries<K, V> = Iterable<[K, V]>;

function splitMap<V>(map: Map<string, V>, ways: number): Entries<string, V>[] {
  return ways === 1 ? [map] : split(map, ways, ([key]) => wayOf(key, ways));
}

export function merge<K, V>(shares: Entries<K, V>[], add: (a: V, b: V) => V): Entries<K, V> {
  if (shares.length === 1) return shares[0];
  const merged = new Map<K, V>();
  for (const share of shares) {
    for (const [key, value] of share) {
      const known = merged.get(key);
      merged.set(key, known === undefined ? value : add(known, value));
    }
  }
  return merged;
}

export const addTotals = (a: Totals, b: Totals): Totals => [a[0] + b[0], a[1] + b[1]];

function count(totals: Map<string, Totals>, key: string, amount: number): void {
  const total = totals.getOrInsertComputed(key, () => [0, 0]);
  total[0]++;
  total[1] += amount;
}

/** Numbers that every thread reads without a copy. */
function shared(numbers: number[]): Float64Array {
  const view = new Float64Array(new SharedArrayBuffer(numbers.length * 8));
  view.set(numbers);
  return view;
}

export const DIMENSIONS = 8;

export const steps = {
  scanWords(files: string[], ways: number): Entries<string, number>[] {
    const counts = new Map<string, number>();
    forEachLine(files, (line) => {
      for (const word of line.split(' ')) counts.set(word, (counts.get(word) ?? 0) + 1);
    });
    return splitMap(counts, ways);
  },
  finishWords: (shares: Entries<string, number>[]): unknown[] => [...merge(shares, (a, b) => a + b)],

  scanLogs(files: string[], ways: number): Entries<string, Totals>[] {
    const totals = new Map<string, Totals>();
    forEachLine(files, (line) => {
      const entry: LogEntry = JSON.parse(line);
      if (entry.method === 'GET' && !entry.client.bot) count(totals, `${entry.path}\t${entry.status}`, entry.bytes);
    });
    return splitMap(totals, ways);
  },
  finishLogs: (shares: Entries<string, Totals>[]): unknown[] => [...merge(shares, addTotals)],

  scanSort(files: string[], ways: number): [string, string][][] {
    const pairs: [string, string][] = [];
    forEachLine(files, (line) => pairs.push([line.slice(0, 10), line.slice(10)]));
    return ways === 1 ? [pairs] : split(pairs, ways, ([key]) => Math.floor(((key.charCodeAt(0) - 33) * ways) / 94));
  },
  finishSort(shares: [string, string][][], way: number, out: string): unknown[] {
    const pairs = shares.flat().sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0));
    mkdirSync(out, { recursive: true });
    writeFileSync(`${out}/part-${way}`, pairs.map(([key, rest]) => `${key}${rest}\n`).join(''));
    return [];
  },

  /** Keys and values lie in turn in flat arrays, which cross threads fastest. */
  scanJoin(files: string[], ways: number): { customers: (number | string)[]; orders: number[] }[] {
    const shares = Array.from({ length: ways }, () => ({
      customers: [] as (number | string)[],
      orders: [] as number[],
    }));
    for (const file of files) {
      const isOrders = file.includes('/orders/part-');
      forEachLine([file], (line) => {
        const fields = line.split(',');
        const id = Number(fields[isOrders ? 1 : 0]);
        if (isOrders) shares[id % ways].orders.push(id, Number(fields[2]));
        else shares[id % ways].customers.push(id, fields[2]);
      });
    }
    return shares;
  },
  finishJoin(shares: { customers: (number | string)[]; orders: number[] }[]): [string, Totals][] {
    const regions = new Map<unknown, string>();
    const totals = new Map<string, Totals>();
    for (const { customers } of shares) {
      for (let i = 0; i < customers.length; i += 2) regions.set(customers[i], customers[i + 1] as string);
    }
    for (const { orders } of shares) {
      for (let i = 0; i < orders.length; i += 2) {
        const region = regions.get(orders[i]);
        if (region !== undefined) count(totals, region, orders[i + 1]);
      }
    }
    return [...totals];
  },

  scanReadings(files: string[], ways: number): Entries<string, number[]>[] {
    const groups = new Map<string, number[]>();
    forEachLine(files, (line) => {
      const [sensor, reading] = line.split(',');
      groups.getOrInsertComputed(sensor, () => []).push(Number(reading));
    });
    return splitMap(groups, ways);
  },
  finishReadings: (shares: Entries<string, number[]>[]): unknown[] =>
    Array.from(
      merge(shares, (a, b) => a.concat(b)),
      ([sensor, readings]) => [sensor, readings.toSorted((a, b) => a - b)[Math.floor(readings.length / 2)]],
    ),

  scanIds(files: string[], ways: number): string[][] {
    const shares = Array.from({ length: ways }, (): string[] => []);
    forEachLine(files, (id) => shares[ways === 1 ? 0 : wayOf(id, ways)].push(id));
    return shares;
  },
  finishIds(shares: string[][]): number[] {
    const ids = new Set<string>();
    for (const share of shares) for (const id of share) ids.add(id);
    return [ids.size];
  },

  readNumbers(files: string[]): Float64Array {
    const numbers: number[] = [];
    forEachLine(files, (line) => numbers.push(...line.split(' ').map(Number)));
    return shared(numbers);
  },

  /** `edges` holds sources and targets in turn. */
  spreadRanks(edges: Float64Array, shareByPage: Map<number, number>): Map<number, number> {
    const sums = new Map<number, number>();
    for (let i = 0; i < edges.length; i += 2) {
      const share = shareByPage.get(edges[i]);
      if (share !== undefined) sums.set(edges[i + 1], (sums.get(edges[i + 1]) ?? 0) + share);
    }
    return sums;
  },

  assignPoints(points: Float64Array, centres: number[][]): Map<number, Cluster> {
    const clusters = new Map<number, Cluster>();
    const point = centres[0].slice();
    for (let at = 0; at < points.length; at += DIMENSIONS) {
      for (let d = 0; d < DIMENSIONS; d++) point[d] = points[at + d];
      const cluster = clusters.getOrInsertComputed(closest(point, centres), () => [point.map(() => 0), 0]);
      for (let d = 0; d < DIMENSIONS; d++) cluster[0][d] += point[d];
      cluster[1]++;
    }
    return clusters;
  },
};

export type Steps = typeof steps;

/** What piscina calls in a thread. */
export default function runStep([name, ...args]: [keyof Steps, ...unknown[]]): unknown {
  return (steps[name] as (...args: unknown[]) => unknown)(...args);
}
