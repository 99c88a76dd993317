import { describeValue, RecordError } from '@firesteel/records';

/** More partitions than this are a mistake that would exhaust the driver. */
const MAX_PARTITIONS = 2 ** 24;

export function checkNumber(what: string, value: number, min = -Infinity, max = Infinity): number {
  if (typeof value === 'number' && value >= min && value <= max) return value;
  const range = max < Infinity ? ` from ${min} to ${max}` : min > -Infinity ? ` of at least ${min}` : '';
  throw new RangeError(`${what} must be a number${range}, and is ${describeValue(value)}`);
}

export function checkInteger(what: string, value: number, min: number, max = Infinity): number {
  if (Number.isInteger(checkNumber(what, value, min, max))) return value;
  throw new RangeError(`${what} must be a whole number, and is ${value}`);
}

export function checkFlag(what: string, value: boolean): boolean {
  if (typeof value === 'boolean') return value;
  throw new TypeError(`${what} must be true or false, and is ${describeValue(value)}`);
}

/** Refuses what is no object of these options, since a misspelt one would be ignored. */
export function checkOptions<T extends object>(method: string, options: T, names: readonly (keyof T & string)[]): T {
  const isPlain = Object.prototype.toString.call(options) === '[object Object]';
  if (isPlain && Object.keys(options).every((name) => names.includes(name as never))) return options;
  throw new TypeError(`${method} takes the options { ${names.join(', ')} }, and got ${describeValue(options)}`);
}

export function checkPartitions(count: number, min = 1): number {
  return checkInteger('The number of partitions', count, min, MAX_PARTITIONS);
}

/** Fails a task whose record should have been a pair. A string would otherwise be split into characters. */
function refuseNonPair(record: unknown): never {
  throw new RecordError(`Expected a [key, value] pair, and got ${describeValue(record)}`);
}

export function asPair(record: unknown): [unknown, unknown] {
  return Array.isArray(record) && record.length === 2 ? (record as [unknown, unknown]) : refuseNonPair(record);
}
