// Each mapping between an event and Spark's JSON is written once, and runs in both directions. Reading checks types.

export type JsonObject = Record<string, unknown>;

export interface Codec<T> {
  /** Throws if the JSON is not what is expected. */
  read(json: unknown): T;
  write(value: T): unknown;
}

function checked<T>(expected: string, accepts: (json: unknown) => boolean): Codec<T> {
  return {
    read(json) {
      if (accepts(json)) return json as T;
      throw new Error(json === undefined ? 'is missing' : `is not ${expected}`);
    },
    write: (value) => value,
  };
}

/** A codec for values that are stored in the form of another type. */
export function converted<Stored, T>(
  stored: Codec<Stored>,
  read: (stored: Stored) => T,
  write: (value: T) => Stored,
): Codec<T> {
  return { read: (json) => read(stored.read(json)), write: (value) => stored.write(write(value)) };
}

const LAST_DATE_MS = 8.64e15;

export const text: Codec<string> = converted(
  checked<string>('a string', (json) => typeof json === 'string'),
  // Half a surrogate pair cannot go into a URL.
  (stored) => stored.toWellFormed(),
  (value) => value,
);
export const boolean: Codec<boolean> = checked('true or false', (json) => typeof json === 'boolean');
export const decimal: Codec<number> = checked('a number', Number.isFinite);
export const integer: Codec<number> = { read: (json) => Math.trunc(decimal.read(json)), write: Math.round };
export const time: Codec<number> = converted(
  checked<number>('a time', (json) => typeof json === 'number' && Math.abs(json) <= LAST_DATE_MS),
  Math.trunc,
  Math.round,
);
export const object: Codec<JsonObject> = checked(
  'an object',
  (json) => typeof json === 'object' && json !== null && !Array.isArray(json),
);
const array: Codec<unknown[]> = checked('an array', Array.isArray);

export function oneOf<const T extends string>(...choices: T[]): Codec<T> {
  return checked(choices.join(' or '), (json) => choices.includes(json as T));
}

export function optional<T>(codec: Codec<T>): Codec<T | undefined> {
  return {
    read: (json) => (json == null ? undefined : codec.read(json)),
    write: (value) => (value === undefined ? undefined : codec.write(value)),
  };
}

/** A field that may be absent on either side, and that is always written, since Spark needs it. */
export function orElse<T>(codec: Codec<T>, fallback: T): { read(json: unknown): T; write(value?: T): unknown } {
  return {
    read: (json) => (json == null ? fallback : codec.read(json)),
    write: (value) => codec.write(value ?? fallback),
  };
}

export function list<T>(item: Codec<T>): Codec<readonly T[]> {
  return {
    read: (json) => array.read(json).map((element) => item.read(element)),
    write: (values) => values.map((value) => item.write(value)),
  };
}

export function dictionary<T>(item: Codec<T>): Codec<Record<string, T>> {
  const mapValues = <From, To>(from: Record<string, From>, map: (value: From) => To): Record<string, To> =>
    Object.fromEntries(Object.entries(from).map(([key, value]) => [key, map(value)]));
  return {
    read: (json) => mapValues(object.read(json), (value) => item.read(value)),
    write: (values) => mapValues(values, (value) => item.write(value)),
  };
}

/** For each property, its place in the JSON, such as `Executor Info/Host`, and its codec. */
export type Fields<T> = { [Name in keyof Required<T>]: [path: string, codec: Codec<T[Name]>] };

export interface RecordOptions<T> {
  /** Adds to the JSON what Spark needs beyond the fields. */
  complete?: (json: JsonObject, value: T) => void;
  /** Makes the object that reading fills. */
  blank?: () => Partial<T>;
}

export function record<T>(fields: Fields<T>, { complete, blank = () => ({}) }: RecordOptions<T> = {}): Codec<T> {
  const plan = Object.entries<[string, Codec<unknown>]>(fields).map(([name, [path, codec]]) => {
    const parents = path.split('/');
    return { name, path, codec, key: parents.pop()!, parents };
  });
  return {
    read(json) {
      const root = object.read(json);
      const value = blank() as JsonObject;
      for (const { name, path, codec, key, parents } of plan) {
        let parent: JsonObject | undefined = root;
        for (const step of parents) parent = parent?.[step] as JsonObject | undefined;
        try {
          const field = codec.read(parent?.[key]);
          if (field !== undefined) value[name] = field;
        } catch (error) {
          throw new Error(`"${path}" ${(error as Error).message}`);
        }
      }
      return value as T;
    },
    write(value) {
      const json: JsonObject = {};
      for (const { name, codec, key, parents } of plan) {
        const field = codec.write((value as JsonObject)[name]);
        if (field === undefined) continue;
        let parent = json;
        for (const step of parents) parent = (parent[step] ??= {}) as JsonObject;
        parent[key] = field;
      }
      complete?.(json, value);
      return json;
    },
  };
}
