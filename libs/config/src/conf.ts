import type { KeyDefinition } from './key.ts';
import { keys, type Keys } from './keys/index.ts';

export type KeyName = keyof Keys;
export type ValueOf<Name extends KeyName> = Keys[Name] extends KeyDefinition<infer T> ? T : never;
export type Settings = Readonly<Record<string, string | number | boolean | undefined>>;

export class ConfigError extends Error {
  override name = 'ConfigError';
}

export function isKnownKey(name: string): name is KeyName {
  return Object.hasOwn(keys, name);
}

/** Settings that never change. A bad value of a known key is refused when the object is made. */
export class Conf {
  readonly #texts = new Map<string, string>();
  readonly #values = new Map<KeyName, unknown>();

  /** Later layers win, and an undefined value sets nothing. */
  constructor(...layers: Settings[]) {
    for (const [name, value] of layers.flatMap((layer) => Object.entries(layer))) {
      if (value !== undefined) this.#texts.set(name, String(value));
    }
    for (const name of this.#texts.keys()) if (isKnownKey(name)) this.get(name);
  }

  get<Name extends KeyName>(name: Name): ValueOf<Name> {
    return this.#values.getOrInsertComputed(name, () => this.#parse(name)) as ValueOf<Name>;
  }

  /** The text that was set, for any key. */
  getText(name: string): string | undefined {
    return this.#texts.get(name);
  }

  /** The settings under a prefix such as `spark.executorEnv.`, keyed by the rest of their name. */
  withPrefix(prefix: string): Record<string, string> {
    const matches = this.#texts.entries().filter(([name]) => name.startsWith(prefix));
    return Object.fromEntries(matches.map(([name, value]) => [name.slice(prefix.length), value]));
  }

  with(settings: Settings): Conf {
    return new Conf(this.toRecord(), settings);
  }

  /** Everything that was set, secrets included. */
  toRecord(): Record<string, string> {
    return Object.fromEntries(this.#texts);
  }

  #parse(name: KeyName): unknown {
    const { parse, defaultText }: KeyDefinition<unknown> = keys[name];
    const text = this.#texts.get(name) ?? defaultText;
    if (text === undefined) return undefined;
    try {
      return parse(text);
    } catch (error) {
      throw new ConfigError(`${name} is ${JSON.stringify(text)}: ${(error as Error).message}`);
    }
  }
}
