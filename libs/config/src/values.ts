/** Turns the text of a setting into its value, or throws an error that says what is expected. */
export interface Parser<T> {
  (text: string): T;
  /** What it takes, in the words of the configuration reference. Without this, any text. */
  readonly accepts?: string;
}

function parser<T>(accepts: string, read: (text: string) => T): Parser<T> {
  return Object.assign(read, { accepts });
}

function expected(what: string): never {
  throw new Error(`expected ${what}`);
}

const text: Parser<string> = (value) => value;

const list: Parser<string[]> = parser('a comma list', (value) =>
  value
    .split(',')
    .map((item) => item.trim())
    .filter((item) => item !== ''),
);

function oneOf<const T extends string>(...choices: T[]): Parser<T> {
  const accepts = choices.join(' or ');
  return parser(
    accepts,
    (value) => choices.find((choice) => choice.toLowerCase() === value.trim().toLowerCase()) ?? expected(accepts),
  );
}

const trueOrFalse = oneOf('true', 'false');
const boolean: Parser<boolean> = parser('true or false', (value) => trueOrFalse(value) === 'true');

function numeric(kind: string, pattern: RegExp, min: number, max: number): Parser<number> {
  const accepts = `${kind} ${max === Infinity ? `of at least ${min}` : `from ${min} to ${max}`}`;
  return parser(accepts, (value) => {
    const number = pattern.test(value.trim()) ? Number(value) : NaN;
    return number >= min && number <= max ? number : expected(accepts);
  });
}

const integer = (min = 0, max = Infinity): Parser<number> => numeric('a whole number', /^[-+]?\d+$/, min, max);
const decimal = (min = 0, max = Infinity): Parser<number> => numeric('a number', /^[-+]?\d*\.?\d+$/, min, max);

function quantity(units: ReadonlyMap<string, number>, bareUnit: string, example: string): Parser<number> {
  return (value) => {
    const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(value.trim().toLowerCase()) ?? expected(example);
    return Number(amount) * (units.get(unit || bareUnit) ?? expected(example));
  };
}

const BYTES_PER_UNIT = new Map([
  ['b', 1],
  ...['k', 'm', 'g', 't', 'p'].flatMap((prefix, power) =>
    ['', 'b', 'ib'].map((suffix): [string, number] => [prefix + suffix, 1024 ** (power + 1)]),
  ),
]);
const MS_PER_UNIT = new Map(Object.entries({ us: 1e-3, ms: 1, s: 1e3, m: 6e4, min: 6e4, h: 36e5, d: 864e5 }));

/** A size such as `512m`, in bytes. */
function bytes(bareUnit: 'b' | 'k' | 'm' = 'b'): Parser<number> {
  const size = quantity(BYTES_PER_UNIT, bareUnit, 'a size such as 512m or 2g');
  return parser(`a size (${bareUnit})`, (value) => Math.floor(size(value)));
}

/** A time such as `3s`, in milliseconds. */
function duration(bareUnit: 'ms' | 's' | 'min' = 'ms'): Parser<number> {
  return parser(`a time (${bareUnit})`, quantity(MS_PER_UNIT, bareUnit, 'a time such as 100ms, 3s or 5min'));
}

const pattern: Parser<RegExp> = parser('a regular expression', (value) =>
  // Spark's patterns switch case off with Java's inline flag.
  value.startsWith('(?i)') ? new RegExp(value.slice('(?i)'.length), 'i') : new RegExp(value),
);

/** The value types of Spark's configuration format. */
export const parse = { text, list, oneOf, boolean, integer, decimal, bytes, duration, pattern };

/** A size for people to read, such as `1.5 GiB`. */
export function formatBytes(size: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), units.length - 1);
  return power === 0 ? `${size} B` : `${(size / 1024 ** power).toFixed(1)} ${units[power]}`;
}
