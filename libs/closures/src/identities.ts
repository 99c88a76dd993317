// Classes and unique symbols have one identity in each process, so `instanceof` and `===` hold across shipments.

export type Class = Function & { prototype: object };

const processTag = Math.random().toString(36).slice(2, 12);
let idCount = 0;
const ids = new WeakMap<Class | symbol, string>();
const valuesById = new Map<string, Class | symbol>();

export const newId = (): string => `${processTag}.${(idCount++).toString(36)}`;
export const existingIdOf = (value: Class | symbol): string | undefined => ids.get(value);
export const valueWithId = (id: string): Class | symbol | undefined => valuesById.get(id);

export function setId<T extends Class | symbol>(value: T, id: string): T {
  ids.set(value, id);
  valuesById.set(id, value);
  return value;
}

export function idOf(value: Class | symbol): string {
  if (!ids.has(value)) setId(value, newId());
  return ids.get(value)!;
}

/** The private names of classes rebuilt from a shipment, in which `#x` is a property keyed by `privateKey('#x')`. */
export const rebuiltPrivateNames = new WeakMap<Class, string[]>();
export const privateKey = (name: string): symbol => Symbol.for(name);

/** A class that was defined inside a task has no id. Its token holds its definition. */
export const definitionTokens = new WeakMap<Class, string>();

/** The class whose instances have this prototype. */
export function classOf(prototype: object): Class | undefined {
  const constructor: unknown = Object.getOwnPropertyDescriptor(prototype, 'constructor')?.value;
  return typeof constructor === 'function' && constructor.prototype === prototype ? constructor : undefined;
}
