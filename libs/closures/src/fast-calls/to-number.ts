/** `Number` calls into V8's runtime for a string. A short decimal is read here in half the time. */

/** Both this many digits and the power of ten are exact doubles, so one division rounds as `Number` does. */
const MOST_CHARACTERS = 15;
const POWERS_OF_TEN = Float64Array.from({ length: MOST_CHARACTERS }, (_, power) => Number(`1e${power}`));
const MINUS = 45;
const POINT = 46;
const ZERO = 48;
const END_MARK = 255;
const LONGEST_LINE = 2 ** 14;

/** The text being read, then `END_MARK`: V8 looks through a sliced string again for each character. */
const bytes = Buffer.alloc(LONGEST_LINE * 3 + 1);
/** Where the last decimal ends. */
const decimal = { end: 0 };

/** The decimal that starts at `from`, or `NaN` if there is none or it is too long. */
function decimalAt(from: number): number {
  const start = bytes[from] === MINUS ? from + 1 : from;
  let digits = 0;
  let point = -1;
  let end = start;
  for (; (bytes[end] - ZERO) >>> 0 < 10; end++) digits = digits * 10 + (bytes[end] - ZERO);
  if (bytes[end] === POINT) {
    for (point = end++; (bytes[end] - ZERO) >>> 0 < 10; end++) digits = digits * 10 + (bytes[end] - ZERO);
  }
  decimal.end = end;
  if (end - from > MOST_CHARACTERS || end - start === (point < 0 ? 0 : 1)) return NaN;
  const size = point < 0 ? digits : digits / POWERS_OF_TEN[end - 1 - point];
  return start > from ? -size : size;
}

export function toNumber(value: unknown): number {
  if (typeof value !== 'string' || value.length > MOST_CHARACTERS) return Number(value);
  const { length } = value;
  for (let i = 0; i < length; i++) bytes[i] = Math.min(value.charCodeAt(i), END_MARK);
  bytes[length] = END_MARK;
  const number = decimalAt(0);
  return decimal.end === length && !Number.isNaN(number) ? number : Number(value);
}

/** `text.split(separator).map(Number)` without the strings, for one character that no decimal has. */
export function splitIntoNumbers(text: string, separator: string): number[] {
  const { length } = text;
  const isAscii = length <= LONGEST_LINE && bytes.write(text) === length;
  if (!isAscii) return text.split(separator).map(toNumber);
  bytes[length] = END_MARK;
  const code = separator.charCodeAt(0);
  const numbers: number[] = [];
  for (let from = 0, end = 0; from <= length; from = end + 1) {
    let number = decimalAt(from);
    end = decimal.end;
    if (Number.isNaN(number) || (bytes[end] !== code && end < length)) {
      end = text.indexOf(separator, from);
      if (end < 0) end = length;
      number = Number(text.slice(from, end));
    }
    numbers.push(number);
  }
  return numbers;
}
