/** Built-in classes that rows name by their place in a list. Files hold those places, so a list only grows at its end. */

export const TYPED_ARRAYS = [
  Int8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float16Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
] as const;

/** A builtin class whose hidden state can be read out as plain data. */
export interface BuiltinType {
  name: string;
  save(value: never): unknown;
  restore(state: never): object;
}

type Constructor = new (...args: unknown[]) => object;

const classes = new Map<string, Constructor>();

/** Looked up at first use, since Node loads some classes only then. */
export function classNamed(name: string): Constructor {
  return classes.getOrInsertComputed(
    name,
    () => name.split('.').reduce((holder, key) => Reflect.get(holder, key), globalThis as object) as Constructor,
  );
}

export function byArguments(name: string, save: (value: never) => unknown[]): BuiltinType {
  return { name, save, restore: (args: unknown[]) => new (classNamed(name))(...args) };
}

function temporal(type: string): BuiltinType {
  const name = `Temporal.${type}`;
  return { name, save: String, restore: (text: string) => Reflect.get(classNamed(name), 'from')(text) };
}

const DURATION_UNITS = 'years months weeks days hours minutes seconds milliseconds microseconds nanoseconds'.split(' ');

export const VALUE_TYPES: readonly BuiltinType[] = [
  ...'Instant ZonedDateTime PlainDate PlainTime PlainDateTime PlainYearMonth PlainMonthDay'.split(' ').map(temporal),
  // Its text would balance 1,500 milliseconds into seconds.
  byArguments('Temporal.Duration', (duration: Record<string, number>) => DURATION_UNITS.map((unit) => duration[unit])),
  ...['URL', 'URLSearchParams'].map((name) => byArguments(name, (value: URL) => [value.toString()])),
];
