import type { Parser } from './values.ts';

export interface KeyDefinition<T> {
  readonly parse: Parser<T>;
  /** As a user would write it. Without one, the key reads as undefined until it is set. */
  readonly defaultText: string | undefined;
  readonly description: string;
}

export function key<T>(parse: Parser<T>, defaultText: string, description: string): KeyDefinition<T> {
  return { parse, defaultText, description };
}

/** A key with no fixed default. Its description says what happens while it is unset. */
export function optionalKey<T>(parse: Parser<T>, description: string): KeyDefinition<T | undefined> {
  return { parse, defaultText: undefined, description };
}
