import type { Dataset } from './generate.ts';
import type { Random } from './random.ts';

export const LOWER = 'abcdefghijklmnopqrstuvwxyz';

/** Distinct words, short ones first. Every 25th is accented Latin, Cyrillic, CJK or emoji. */
export function vocabulary(random: Random, size: number): string[] {
  const foreign: ((length: number) => string)[] = [
    (length) => random.text(LOWER, length - 1) + random.text('éèüöñçåß', 1),
    (length) => random.text('абвгдежзиклмнопрстуя', length),
    (length) => random.text('火鋼数据分区任务集群计算内存网络作业', Math.ceil(length / 2)),
    (length) => random.text(LOWER, length - 1) + random.pick(['🔥', '🚀', '✨']),
  ];
  const words = new Set<string>();
  while (words.size < size) {
    const length = 1 + String(words.size).length + random.int(4);
    words.add(words.size % 25 === 24 ? random.pick(foreign)(length) : random.text(LOWER, length));
  }
  return [...words];
}

const hex = (value: number): string => (value >>> 0).toString(16).padStart(8, '0');

export const datasets: Record<string, Dataset> = {
  wordcount({ random, scaled, table }) {
    const words = vocabulary(random, 200_000);
    const rank = random.zipf(words.length);
    table('', scaled(1_600_000), () => {
      const first = words[rank()];
      return [first, ...Array.from({ length: 5 + random.int(13) }, () => words[rank()])].join(' ');
    });
  },

  logs({ random, scaled, table }) {
    const resources = ['users', 'orders', 'items', 'carts', 'search', 'reviews', 'invoices', 'images'];
    const paths = Array.from({ length: 2000 }, (_, i) => `/api/${resources[i % 8]}/${random.text(LOWER, 6)}`);
    const methods = ['GET', 'GET', 'GET', 'GET', 'GET', 'POST', 'POST', 'PUT'];
    const statuses = [200, 200, 200, 200, 200, 200, 200, 200, 201, 204, 301, 304, 400, 404, 404, 500];
    const path = random.zipf(paths.length);
    table('', scaled(2_000_000), (row) =>
      JSON.stringify({
        ts: 1_700_000_000_000 + row * 40 + random.int(40),
        method: random.pick(methods),
        path: paths[path()],
        status: random.pick(statuses),
        bytes: random.int(50_000),
        client: { id: random.int(500_000), bot: random.int(10) === 0 },
      }),
    );
  },

  /** 100 bytes a line, of which the first ten are the key. */
  sort({ random, scaled, table }) {
    const printable = String.fromCharCode(...Array.from({ length: 94 }, (_, i) => 33 + i));
    const fillers = Array.from({ length: 4096 }, () => random.text(LOWER, 26));
    const filler = (): string => random.pick(fillers);
    table(
      '',
      scaled(2_000_000),
      (row) => `${random.text(printable, 10)} ${1e9 + row}${filler()}${filler()}${filler()}`,
    );
  },

  /** One order in eleven has no customer. */
  join({ random, scaled, table }) {
    const customers = scaled(600_000);
    const id = (n: number): number => Math.imul(n + 1, 0x9e3779b1) & 0x7fffffff;
    table('customers', customers, (row) => `${id(row)},${random.text(LOWER, 8)},region-${random.int(200)}`);
    table(
      'orders',
      scaled(2_400_000),
      (row) => `${row},${id(random.int(customers * 1.1))},${100 + random.int(99_900)}`,
    );
  },

  /** The largest sensor has about 8% of the readings. */
  groupby({ random, scaled, table }) {
    const sensor = random.zipf(100_000);
    table('', scaled(5_000_000), () => `sensor-${sensor()},${random.int(1_000_000)}`);
  },

  /** About 63% of the ids are distinct. */
  distinct({ random, scaled, table }) {
    const count = scaled(3_000_000);
    const salt = random.int(2 ** 31);
    table('', count, () => {
      const n = random.int(count);
      return hex(Math.imul(n ^ salt, 0x9e3779b1)) + hex(Math.imul(n + salt, 0x85ebca6b));
    });
  },

  /** Ten links a page, half of them to popular pages. */
  pagerank({ random, scaled, table }) {
    const pages = scaled(100_000);
    const popular = random.zipf(pages);
    table('', pages * 10, () => `${random.int(pages)} ${random.int(2) ? popular() : random.int(pages)}`);
  },

  /** Coordinates are multiples of 1/8, so their sums are exact in any order. */
  kmeans({ random, scaled, table }) {
    const centres = Array.from({ length: 16 }, () => Array.from({ length: 8 }, () => random.int(4000)));
    const spell = (x: number): string => (Number.isInteger(x) ? `${x}.0` : `${x}`);
    table('', scaled(1_000_000), () =>
      random
        .pick(centres)
        .map((eighths) => spell((eighths + random.int(2000) + random.int(2000)) / 8))
        .join(' '),
    );
  },
};
