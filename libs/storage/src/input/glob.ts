import { InputError } from '../errors.ts';

const MAX_ALTERNATIVES = 10_000;

export function isGlob(text: string): boolean {
  return /[*?[{]/.test(text);
}

/** Splits at the commas that are outside braces. */
export function splitAtCommas(text: string): string[] {
  const items = [''];
  let depth = 0;
  for (const character of text) {
    if (character === '{') depth++;
    else if (character === '}' && depth > 0) depth--;
    if (character === ',' && depth === 0) items.push('');
    else items[items.length - 1] += character;
  }
  return items;
}

/** Every pattern that the `{a,b}` groups stand for. */
export function expandBraces(pattern: string): string[] {
  const expanded = [];
  const pending = new Set([pattern]);
  for (const candidate of pending) {
    const [, before, choices, after] = /^(.*?)(?<!\\)\{([^{}]*)\}(.*)$/s.exec(candidate) ?? [];
    if (choices === undefined) expanded.push(candidate);
    else for (const choice of choices.split(',')) pending.add(before + choice + after);
    if (pending.size > 2 * MAX_ALTERNATIVES) {
      throw new InputError(`The braces in ${pattern} make more than ${MAX_ALTERNATIVES} paths`);
    }
  }
  return expanded;
}

/** A test for one name against a pattern with `*`, `?`, `[a-b]`, `[!a]` and backslash escapes. */
export function namePattern(pattern: string): RegExp {
  const source = pattern.replaceAll(/\\(.)|\[([!^]?)([^\]]+)\]|\*+|./gsu, (token, escaped, negated, members) => {
    if (members !== undefined) return `[${negated ? '^' : ''}${members.replaceAll(/[\\[]/g, '\\$&')}]`;
    if (token.startsWith('*')) return '.*';
    return token === '?' ? '.' : RegExp.escape(escaped ?? token);
  });
  try {
    return new RegExp(`^${source}$`, 'su');
  } catch (cause) {
    throw new InputError(`The pattern ${pattern} has a range that runs backwards`, { cause });
  }
}
