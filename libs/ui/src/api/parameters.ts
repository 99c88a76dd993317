import { refuse } from '../http.ts';

const DEFAULT_QUANTILES = '0.05,0.25,0.5,0.75,0.95';
const MAX_QUANTILES = 1001;

function bad(name: string, expected: string): never {
  return refuse(400, `Bad value for parameter "${name}": expected ${expected}`);
}

export function choice<T extends string>(name: string, text: string, choices: readonly T[]): T {
  return choices.find((known) => known.toLowerCase() === text.toLowerCase()) ?? bad(name, choices.join(' or '));
}

/** A test for the statuses that a repeatable parameter names. Without the parameter every status passes. */
export function statusFilter(
  query: URLSearchParams,
  name: string,
  choices: readonly string[],
): (status: string) => boolean {
  const wanted = query.getAll(name).map((text) => choice(name, text, choices));
  return (status) => wanted.length === 0 || wanted.includes(status);
}

export function flag(query: URLSearchParams, name: string, fallback: boolean): boolean {
  return choice(name, query.get(name) ?? String(fallback), ['true', 'false']) === 'true';
}

export function quantiles(query: URLSearchParams, fallback: string = DEFAULT_QUANTILES): number[] {
  const values = (query.get('quantiles') ?? fallback).split(',').map((text) => (text.trim() ? Number(text) : NaN));
  if (values.length > MAX_QUANTILES || !values.every((value) => value >= 0 && value <= 1)) {
    bad('quantiles', `at most ${MAX_QUANTILES} numbers from 0 to 1`);
  }
  return values.sort((a, b) => a - b);
}

/** Such as `2027-01-05` or `2027-01-05T15:55:02.949GMT`. */
export function date(query: URLSearchParams, name: string, fallback: number): number {
  const text = query.get(name);
  if (text === null) return fallback;
  const time = /^\d{4}-\d\d-\d\d(T|$)/.test(text) ? Date.parse(text.replace(/(GMT|UTC)$/, 'Z')) : NaN;
  return Number.isNaN(time) ? bad(name, 'a date such as 2027-01-05 or 2027-01-05T15:55:02.949GMT') : time;
}
