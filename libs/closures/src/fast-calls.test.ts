/* oxlint-disable no-sparse-arrays, no-eval */
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { startSlot } from '../testing/remote.ts';
import { equivalentOf } from './fast-calls/equivalents.ts';
import { load, ship } from './index.ts';

const { call } = startSlot();

type Job = (record: any) => unknown;
const loaded = (f: Job) => load<Job>(ship(f, { role: 'operator' }));
const isRewritten = (f: Function) => /ǂ\d/.test(f.toString());

function outcome(f: Job, record: unknown) {
  try {
    return { result: f(record), record };
  } catch (error) {
    return { error: String(error), record };
  }
}

const decimals = fc.string({ unit: fc.constantFrom(...'00123456789.-'.split('')), maxLength: 18 });
const texts = fc.string({ unit: fc.constantFrom('a', ',', ':', ' ', '\u0100', '😀'), maxLength: 400, size: 'max' });
const numbers = fc.oneof(
  fc.double({ noNaN: true }),
  fc.integer({ min: -3, max: 3 }),
  fc.constantFrom(0, -0, 1 + 2 ** -40),
);
const lists = <T>(item: fc.Arbitrary<T>) =>
  fc.oneof(fc.array(item), fc.array(item, { maxLength: 300, size: 'max' }), fc.sparseArray(item));
const oddities = fc.oneof(fc.constantFrom(NaN, undefined, null, true, '7', 'x', 5n), numbers);
const rows = (size: fc.Arbitrary<unknown>) => lists(fc.record({ size, id: fc.nat() }, { noNullPrototype: true }));

test.for<[string, Job, fc.Arbitrary<unknown>]>([
  ['split', (line) => line.split(','), fc.oneof(texts, oddities)],
  ['split at a longer separator', (line) => line.split('::'), texts],
  [
    'Number',
    (text) => Number(text),
    fc.oneof(decimals, fc.double().map(String), fc.string(), fc.constantFrom('1\u0131', '1ÿ'), oddities),
  ],
  [
    'split and map',
    (line) => line.split(' ').map(Number),
    fc.array(fc.oneof(decimals, fc.string(), fc.double())).map((all) => all.join(' ')),
  ],
  [
    'split and map of long or foreign lines',
    (line) => line.split(',').map(Number),
    fc
      .tuple(fc.constantFrom('1.5,', '\u0131,', 'ÿ', '\u00a02,', '😀'), fc.nat(6000), decimals)
      .map(([field, count, last]) => field.repeat(count % 5 ? count % 5 : count) + last),
  ],
  ['split at a minus and map', (line) => line.split('-').map(Number), decimals],
  ['map', (items) => items.map((x, i, all) => [x / 2, i, all.length]), fc.oneof(lists(numbers), oddities)],
  [
    'map of a typed array',
    (items) => items.map((x, i, all) => (typeof x === 'bigint' ? -x : x * 1.5 + i + all.length)),
    fc.oneof(fc.float32Array(), fc.int8Array(), fc.uint8ClampedArray(), fc.bigInt64Array()),
  ],
  ['a map that changes its array', (items) => items.map((x, i) => (i % 2 ? items.pop() : x)), lists(numbers)],
  ['sort', (items) => items.sort((a, b) => a - b), lists(numbers)],
  ['sort in reverse', (items) => items.toSorted((a, b) => b - a), lists(numbers)],
  ['sort by a field', (items) => items.sort((a, b) => a.size - b.size), rows(numbers)],
  ['sort by a field in reverse', (items) => items.toSorted((a, b) => b['size'] - a['size']), rows(numbers)],
  ['sort by dates', (items) => items.toSorted((a, b) => a.size - b.size), rows(fc.date())],
  ['sort by anything', (items) => items.sort((a, b) => a.size - b.size), fc.oneof(rows(oddities), oddities)],
  ['sort of anything', (items) => items.toSorted((a, b) => b - a), lists(oddities)],
])('%s gives what the built-in does', async ([, job, records]) => {
  const rewritten = loaded(job);
  expect(isRewritten(rewritten)).toBe(true);
  const agrees = fc.property(records, (record) => {
    expect(outcome(rewritten, structuredClone(record))).toStrictEqual(outcome(job, structuredClone(record)));
  });
  await fc.assert(agrees, { seed: 1, numRuns: 400 });
});

test('the first array that a map meets gives what the built-in does, even if it changes meanwhile', async () => {
  const mappers = [
    (x, i, all) => [x, i, all.length],
    (x, i, all) => (i % 2 ? all.pop() : x),
    (x, i, all) => all.push(x),
  ];
  const agrees = fc.property(
    fc.oneof(fc.array(numbers, { maxLength: 14 }), fc.sparseArray(numbers, { maxLength: 14 })),
    fc.constantFrom(...mappers),
    (items, f) => {
      const map = equivalentOf({ method: 'map', receiver: 'items' });
      expect(map(items.slice(), f)).toStrictEqual(items.slice().map(f));
    },
  );
  await fc.assert(agrees, { seed: 1, numRuns: 400 });
});

test('a long sort keeps equal keys in order', () => {
  const items = Array.from({ length: 20_000 }, (_, id) => ({ id, size: Math.sin(id % 777) * 1e9 }));
  const job: Job = (all) => all.toSorted((a, b) => b.size - a.size).map(({ id }) => id);
  expect(loaded(job)(items)).toEqual(job(items));
});

class Tagged extends Array {}
const own = { map: (f) => f === Number, split: (at) => `own ${at}`, sort: (compare) => compare(5, 2) };
const weights = { a: 2, b: 1 };

test.for<[string, Job, unknown]>([
  ['a subclass', (items) => items.map((x) => x).constructor.name, Tagged.from([1])],
  ['a typed array', (items) => items.map((x) => x * 200).sort((a, b) => b - a), Uint8Array.of(1, 2)],
  [
    'an iterator',
    (items) =>
      items
        .values()
        .map((x) => x + 1)
        .toArray(),
    [1, 2],
  ],
  ['methods of its own', (it) => [it.map(Number), it.split(','), it.sort((a, b) => b - a)], own],
  ['a frozen array', (items) => items.sort((a, b) => a - b), Object.freeze([2, 1])],
  ['a look-up as the key', (items) => items.toSorted((a, b) => weights[a] - weights[b]), ['a', 'b']],
  [
    'two different keys',
    (items) => items.toSorted((a, b) => a[0] - b[1]),
    [
      [5, 1],
      [2, 9],
      [3, 3],
    ],
  ],
  ['both sides in a key', (items) => items.toSorted((a, b) => a[b.length] - b[b.length]), [[5, 1], [2], [3, 3]]],
  ['an optional chain', (record) => record?.text.split(',').map(Number), undefined],
  ['parentheses', (record) => (record.none ?? record.text).split(','), { text: 'a,b' }],
  ['a local Number', (Number) => [Number(1), [2].map(Number)], (x) => -x],
  [
    'a captured Number',
    (
      (Number) => (x) =>
        Number(x)
    )((x) => -x),
    1,
  ],
  ['minified code', (0, eval)('(function(x){return[x].map(Number).length in"a,b".split(",")})'), 1],
])('a call with %s is unchanged', ([, job, record]) => {
  expect(outcome(loaded(job), record)).toStrictEqual(outcome(job, record));
});

test('an error points at the same place in the line', async () => {
  const job: Job = (line) => [line.split(',').map(Number), line.split(' ').map((word) => word.no.such)];
  const place = (error) => /fast-calls\.test\.ts\S*?:(\d+:\d+)/.exec(error.stack)![1];
  const here = await Promise.try(job, '1').catch(place);
  expect(await call(job, '1').catch(place)).toBe(here);
});

test('a function that is only called is rewritten too, and any other keeps its text', () => {
  const frames = (line) => line.split(',').map(() => new Error().stack!.split('\n')[2])[0];
  expect(frames('')).toContain('Array.map');
  expect(loaded((line) => frames(line))('')).not.toContain('Array.map');

  const inner = (line) => line.split(',');
  const shown = (line) => inner(line);
  const recursive = function recursive(line) {
    return [line.split(','), String(recursive)][1];
  };
  expect(loaded((line) => [inner(line), String(inner)][1])('')).toBe(String(inner));
  expect(loaded(() => String((line) => line.split(',')))('')).toBe("(line) => line.split(',')");
  expect(isRewritten(loaded(recursive))).toBe(false);
  // What a task hands on is shipped again, with all that it calls.
  const handedOn = loaded((line) => (inner(line), shown))('');
  expect(load<Job>(ship(handedOn))('a,b')).toEqual(['a', 'b']);
});
