/** Makers of the n-th pair. Each key comes about ten times. */
export class Reading {
  readonly at: number;
  readonly unit: string;

  constructor(at: number, unit: string) {
    this.at = at;
    this.unit = unit;
  }
}

const TEXT = 'The quick brown fox jumps over the lazy dog. '.repeat(12);
const TAGS = ['red', 'green', 'blue', 'cyan', 'magenta', 'yellow', 'black'];
const scatter = (n: number, count: number): number => (Math.imul(n, 0x9e3779b1) >>> 0) % Math.ceil(count / 10);

export type Pair = [key: unknown, value: unknown];

export const shapes: Record<string, (n: number, count: number) => Pair> = {
  numbers: (n, count) => [scatter(n, count), n / 8],
  strings: (n, count) => [`user-${scatter(n, count)}`, `item-${n}`],
  'long-strings': (n, count) => [`https://example.com/catalogue/products/${scatter(n, count)}`, TEXT.slice(n & 31)],
  nested: (n, count) => [
    scatter(n, count),
    { id: n, tag: TAGS[n % 7], place: { x: n / 3, y: n / 7 }, ok: n % 2 === 0 },
  ],
  'string-arrays': (n, count) => [scatter(n, count), TAGS.slice(n % 3)],
  'typed-arrays': (n, count) => [scatter(n, count), new Float32Array(16).fill(n)],
  'object-keys': (n, count) => [{ shop: scatter(n, count) >> 2, colour: TAGS[scatter(n, count) & 3] }, n],
  instances: (n, count) => [scatter(n, count), new Reading(n, TAGS[n % 7])],
  mixed: (n, count) => [scatter(n, count), [n, TAGS[n % 7], null, new Date(n), BigInt(n), { n }][n % 6]],
  skewed: (n, count) => [n % 2 === 0 ? 0 : scatter(n, count), n],
};
