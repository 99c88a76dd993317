import { LOWER, vocabulary } from './datasets.ts';
import type { Dataset } from './generate.ts';

export const heldOutDatasets: Record<string, Dataset> = {
  /** Goods that enter and leave 25 depots. */
  shortages({ random, scaled, table }) {
    const product = random.zipf(scaled(20_000));
    const kinds = ['in', 'out'];
    table(
      '',
      scaled(3_000_000),
      () => `depot-${random.int(25)},sku-${product()},${random.pick(kinds)},${1 + random.int(50)}`,
    );
  },

  /** Sentences of 5 to 14 words. */
  followers({ random, scaled, table }) {
    const words = vocabulary(random, 30_000);
    const rank = random.zipf(words.length);
    table('', scaled(400_000), () => Array.from({ length: 5 + random.int(10) }, () => words[rank()]).join(' '));
  },

  /** Orders of one to four items, and the category of each product. */
  revenue({ random, scaled, table }) {
    const products = scaled(200_000);
    const item = (): object => ({ sku: `sku-${random.int(products)}`, cents: 99 + random.int(20_000) });
    table('products', products, (row) => `sku-${row},category-${random.int(120)}`);
    table('orders', scaled(700_000), (id) =>
      JSON.stringify({
        id,
        month: `2026-${1 + random.int(12)}`,
        items: Array.from({ length: 1 + random.int(4) }, item),
      }),
    );
  },

  /** Posts of about 130 characters, which recur in other letter case and with other punctuation. */
  reposts({ random, scaled, table }) {
    const words = Array.from({ length: 5000 }, () => random.text(LOWER, 3 + random.int(6)));
    const posts = Array.from({ length: scaled(500_000) }, () =>
      Array.from({ length: 20 }, () => random.pick(words)).join(' '),
    );
    table('', scaled(1_000_000), (id) => {
      const post = random.pick(posts);
      return `${id},${random.int(10) === 0 ? post.toUpperCase() : post}${random.pick(['', '.', '!', '?!'])}`;
    });
  },
};
