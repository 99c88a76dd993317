import * as fc from 'fast-check';
import type { RDD, SparkContext } from 'firesteel';
import { expect, test, vi } from 'vitest';
import { createContext } from './testing/context.ts';
import { OPERATORS, rowText, type Choices, type Row } from './testing/operator-model.ts';
import { key, ranks, textOf, value } from './testing/random-values.ts';

/** `MODEL_SEED=7 MODEL_RUNS=20` tries twenty times as many chains, and other ones. */
const seed = Number(process.env.MODEL_SEED ?? 1);
const scale = Number(process.env.MODEL_RUNS ?? 1);

const n = fc.integer({ min: 1, max: 5 });
const step = fc.record({
  name: fc.constantFrom(...Object.keys(OPERATORS)),
  /** Picks the earlier RDD that is the other side. */
  other: fc.nat(),
  choices: fc.record<Choices>({ n, keys: fc.array(key, { minLength: 1 }), ranks }),
});
type Step = typeof step extends fc.Arbitrary<infer T> ? T : never;

interface Twin {
  rdd: RDD<Row>;
  rows: Row[];
  isOrdered: boolean;
}

/** Applies the steps to both, leaving out those whose result would be too large. */
function chain(start: Twin[], steps: Step[], fits: (rows: Row[]) => boolean): Twin {
  const twins = [...start];
  for (const { name, other, choices } of steps) {
    const { rdd, model, order } = OPERATORS[name];
    const [last, side] = [twins.at(-1)!, twins[other % twins.length]];
    if (order === 'needs' && !last.isOrdered) continue;
    const rows = model(last.rows, side.rows, choices);
    if (!fits(rows)) continue;
    const isOrdered = order === 'sets' || (order !== undefined && last.isOrdered);
    twins.push({ rdd: rdd(last.rdd, side.rdd, choices), rows, isOrdered });
  }
  return twins.at(-1)!;
}

function expectSame(texts: string[], { rows, isOrdered }: Twin) {
  const want = rows.map(rowText);
  expect(isOrdered ? texts : texts.sort()).toEqual(isOrdered ? want : want.sort());
}

const parallelized = (sc: SparkContext, rows: Row[], slices: number): Twin => ({
  rdd: sc.parallelize(rows, slices),
  rows,
  isOrdered: true,
});

test(
  'random chains of operators over random values agree with plain arrays',
  { timeout: 120_000 * scale },
  async () => {
    await using sc = await createContext();
    // Random sides often share no key type.
    using _quiet = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    const input = fc.tuple(fc.array(fc.tuple(key, value), { maxLength: 30, size: 'max' }), n);
    const steps = fc.array(step, { maxLength: 7, size: 'max' });
    const property = fc.asyncProperty(input, input, steps, n, async (a, b, steps, count) => {
      const twin = chain([parallelized(sc, ...a), parallelized(sc, ...b)], steps, ({ length }) => length < 300);
      const { rdd, rows } = twin;
      expectSame((await rdd.collect()).map(rowText), twin);
      const taken = (await rdd.take(count)).map(rowText);
      if (twin.isOrdered) expect(taken).toEqual(rows.slice(0, count).map(rowText));
      else expect(taken).toHaveLength(Math.min(count, rows.length));
      if (rows.length === 0) return;
      const [wanted] = rows[count % rows.length];
      const values = rows.filter(([own]) => textOf(own, true) === textOf(wanted, true)).map(([, own]) => textOf(own));
      expect((await rdd.lookup(wanted)).map((own) => textOf(own)).sort()).toEqual(values.sort());
    });
    await fc.assert(property, { seed, numRuns: 100 * scale });
  },
);

const COPIES = 200;
/** Eight rows make 32 MB. */
const inflate = ([own, item]: Row): Row[] =>
  Array.from({ length: COPIES }, (_, i) => [
    [own, i >> 1],
    [item, `${i}`.padEnd(20_000, 'x')],
  ]);

test('they agree with too little memory for their data', { timeout: 120_000 * scale }, async () => {
  await using sc = await createContext('local[1]', {
    'spark.executor.memory': '128m',
    'spark.memory.storageFraction': '0.1',
  });
  let spilled = 0;
  sc.addListener({ onTaskEnd: ({ metrics }) => void (spilled += metrics?.diskBytesSpilled ?? 0) });
  const rows = fc.array(fc.tuple(key, value), { minLength: 8, maxLength: 8 });
  // Drawing keys from a short list would make groups that cannot fit.
  const any = step.filter(({ name }) => name !== 'map');
  const holding = step
    .filter(({ name }) => /^(sort|cogroup|groupBy|aggregate|reduce)|join/i.test(name))
    .map((own) => ({ ...own, choices: { ...own.choices, n: 1 } }));
  const steps = fc.tuple(any, holding, any);
  const fits = (own: Row[]) => own.reduce((sum, row) => sum + rowText(row).split('long:').length - 1, 0) <= 20 * COPIES;
  const property = fc.asyncProperty(rows, steps, async (rows, steps) => {
    const start = { rdd: sc.parallelize(rows, 1).flatMap(inflate), rows: rows.flatMap(inflate), isOrdered: true };
    const twin = chain([start], steps, fits);
    expectSame(await twin.rdd.map(rowText).collect(), twin);
  });
  const keys = Array.from({ length: 8 }, (_, i): Row => [i, i]);
  const largeTotals = ['mapPartitions', 'aggregateByKey', 'localCheckpoint'].map((name) => ({
    name,
    other: 0,
    choices: { n: 1 },
  }));
  await fc.assert(property, { seed, numRuns: 5 * scale, endOnFailure: true, examples: [[keys, largeTotals as never]] });
  expect(spilled).toBeGreaterThan(0);
});
