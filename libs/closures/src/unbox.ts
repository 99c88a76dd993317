/** Shorter arrays are mostly pairs of a key and a value, over which nobody loops. */
const LEAST_LENGTH = 3;

/** Whether `Unboxer` would probably speed up the code that reads this array. */
export function gainsFromUnboxing(items: readonly unknown[]): boolean {
  if (items.length < LEAST_LENGTH || typeof items.at(0) !== 'number' || typeof items.at(-1) !== 'number') return false;
  return items.slice(0, 16).some((item) => typeof item === 'number' && item !== (item | 0));
}

/**
 * V8's deserializer boxes every fraction in an array, which makes arithmetic over it up to twice as slow, and an array
 * cannot be unboxed in place. So the arrays of numbers in deserialized data are replaced by copies.
 */
export class Unboxer {
  readonly #replacements = new Map<object, object>();

  replace(value: unknown): unknown {
    if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
    return this.#replacements.get(value) ?? this.#visit(value);
  }

  #visit(value: object): object {
    const numbers = Array.isArray(value) ? copyOfNumbers(value) : undefined;
    this.#replacements.set(value, numbers ?? value);
    if (numbers) return numbers;
    if (value instanceof Map) this.#refill(value, (key, item) => value.set(key, item));
    else if (value instanceof Set) this.#refill(value, (item) => value.add(item));
    else {
      const fields = value as Record<string | number, unknown>;
      for (const name of Array.isArray(value) ? value.keys() : Object.keys(value)) {
        if (typeof fields[name] === 'object') fields[name] = this.replace(fields[name]);
      }
    }
    return value;
  }

  #refill(collection: Map<unknown, unknown> | Set<unknown>, add: (key: unknown, item: unknown) => void): void {
    const entries = [...collection.entries()];
    collection.clear();
    for (const [key, item] of entries) add(this.replace(key), this.replace(item));
  }
}

function copyOfNumbers(items: unknown[]): number[] | undefined {
  if (items.length < LEAST_LENGTH) return undefined;
  const numbers: number[] = [];
  for (const item of items) {
    if (typeof item !== 'number') return undefined;
    numbers.push(item);
  }
  // Once it is empty, its named properties can be listed without a string for each index.
  items.length = 0;
  const hasNames = Object.keys(items).length > 0;
  for (const item of numbers) items.push(item);
  return hasNames ? undefined : numbers;
}
