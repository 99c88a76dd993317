import { LOWER, vocabulary } from './datasets.ts';
import type { Dataset } from './generate.ts';

export const moreDatasets: Record<string, Dataset> = {
  /** A document's number, a tab, and 20 to 60 words. */
  index({ random, scaled, table }) {
    const words = vocabulary(random, 100_000);
    const rank = random.zipf(words.length);
    const text = (): string => Array.from({ length: 20 + random.int(41) }, () => words[rank()]).join(' ');
    table('', scaled(150_000), (row) => `${row}\t${text()}`);
  },

  /** Clicks out of order, over one day. */
  sessions({ random, scaled, table }) {
    const users = scaled(60_000);
    const pages = Array.from({ length: 500 }, () => `/${random.text(LOWER, 5)}/${random.text(LOWER, 9)}`);
    table('', scaled(1_500_000), () =>
      JSON.stringify({ user: `u${random.int(users)}`, at: random.int(86_400), page: random.pick(pages) }),
    );
  },

  /** Invoices, and payments of half an invoice each. */
  reconcile({ random, scaled, table }) {
    const invoices = scaled(800_000);
    const reference = (n: number): string => `INV-2026-${String(n).padStart(9, '0')}`;
    const cents = (n: number): number => 2 * (50 + ((n * 7919) % 40_000));
    table('invoices', invoices, (row) => `${reference(row)},${cents(row)},branch-${random.int(40)}`);
    table('payments', scaled(1_400_000), () => {
      const n = random.int(invoices * 1.05);
      return `${reference(n)},${cents(n) / 2}`;
    });
  },

  /** A catalogue, and sales of its products by day. */
  ranking({ random, scaled, table }) {
    const products = scaled(100_000);
    const product = random.zipf(products);
    table('products', products, (row) => `sku-${row},maker-${random.int(3000)},${1 + random.int(500)}`);
    table('sales', scaled(4_000_000), () => `sku-${product()},${random.int(365)},${1 + random.int(9)}`);
  },

  /** Friendships between people who are near each other, the lower number first. */
  triangles({ random, scaled, table }) {
    const people = scaled(150_000);
    table('', scaled(900_000), () => {
      const person = random.int(people);
      return `${person},${person + 1 + random.int(40)}`;
    });
  },

  /** Two to seven products on each line. */
  baskets({ random, scaled, table }) {
    const products = Array.from({ length: 3000 }, () => `${random.text(LOWER, 6)} ${random.text(LOWER, 8)}`);
    const rank = random.zipf(products.length);
    table('', scaled(500_000), () => Array.from({ length: 2 + random.int(6) }, () => products[rank()]).join());
  },

  /** Changes to accounts, each with the whole account. */
  snapshot({ random, scaled, table }) {
    const ids = Array.from({ length: scaled(300_000) }, () => random.text('0123456789abcdef', 24));
    const names = (count: number, length: number): string[] =>
      Array.from({ length: count }, () => random.text(LOWER, length));
    const [countries, cities, plans] = [names(60, 2), names(5000, 9), names(12, 7)];
    table('', scaled(1_200_000), (version) =>
      JSON.stringify({
        id: random.pick(ids),
        version,
        deleted: random.int(10) === 0,
        address: { country: random.pick(countries), city: random.pick(cities) },
        plans: Array.from({ length: random.int(4) }, () => random.pick(plans)),
      }),
    );
  },

  /** Meter readings in quarters, which add up exactly, with a spike in each 200. */
  outliers({ random, scaled, table }) {
    const meters = scaled(40_000);
    table('', scaled(4_000_000), (row) => {
      const quarters = 400 + random.int(200) + (random.int(200) === 0 ? 2000 : 0);
      return `meter-${random.int(meters)},${1_800_000_000 + row},${quarters / 4}`;
    });
  },

  /** Pairs of accounts that share a device, in clusters of up to 30. */
  components({ random, scaled, table }) {
    const clusters = scaled(10_000);
    table('', scaled(400_000), () => {
      const first = random.int(clusters) * 30;
      return `account-${first + random.int(30)},account-${first + random.int(30)}`;
    });
  },

  /** A topic, and 32 numbers in quarters, which add up exactly. */
  embeddings({ random, scaled, table }) {
    const topics = scaled(20_000);
    const vector = (): string => Array.from({ length: 32 }, () => (random.int(801) - 400) / 4).join(' ');
    table('', scaled(600_000), () => `topic-${random.int(topics)},${vector()}`);
  },

  /** A web server's log of four weeks. */
  churn({ random, scaled, table }) {
    const users = scaled(700_000);
    const pages = Array.from({ length: 300 }, () => `/${random.text(LOWER, 12)}`);
    table('', scaled(2_000_000), () => {
      const request = `"GET ${random.pick(pages)}" ${random.int(12) === 0 ? 404 : 200}`;
      return `10.0.${random.int(256)}.${random.int(256)} - u${random.int(users)} [${1 + random.int(28)}/Feb/2026] ${request}`;
    });
  },

  /** A game's levels, most of which have a title, and scores that are all different. */
  podiums({ random, scaled, table }) {
    const levels = scaled(100_000);
    table('levels', Math.round(levels * 0.9), (row) => `${row},${random.text(LOWER, 14)}`);
    table('scores', scaled(2_500_000), (row) => {
      return `${random.int(levels)},player-${random.int(500_000)},${(row * 48_271) % 2_147_483_647}`;
    });
  },
};
