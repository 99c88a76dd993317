import { inspect, isDeepStrictEqual } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  Allocation,
  beginSortKey,
  compareValues,
  DamagedFrameError,
  decodeRecords,
  encodeRecords,
  IntList,
  KeyIndex,
  radixSort,
  RowReader,
  RowStore,
  RowWriter,
  Shapes,
  writeValue,
} from './index.ts';
import { CONSTANT, Wrapper } from './layout.ts';

class Point {
  x;
  constructor(x) {
    this.x = x;
  }
}
const codec = {
  classToken: (prototype) => (prototype === Point.prototype ? 'Point' : undefined),
  prototypeOf: () => Point.prototype,
  serialize,
  deserialize,
};
const roundTrip = (records) => decodeRecords(encodeRecords(records, codec), codec);
const settings = { seed: 1, numRuns: 300 };
const text = fc.oneof(
  fc.string({ maxLength: 40 }),
  fc.array(fc.nat(0xffff)).map((codes) => String.fromCharCode(...codes)),
);

test('any value comes back as it went in', async () => {
  const value = fc.anything({
    key: fc.oneof(text, fc.constant('__proto__')),
    stringUnit: 'binary',
    withBigInt: true,
    withDate: true,
    withMap: true,
    withSet: true,
    withSparseArray: true,
    withTypedArray: true,
  });
  const record = fc.oneof(
    value,
    text,
    fc.array(fc.double()),
    fc.array(fc.integer()),
    value.map(() => new Point([1])),
  );
  await fc.assert(
    fc.property(fc.array(record), (records) => isDeepStrictEqual(roundTrip(records), records)),
    settings,
  );
});

test('cycles, named array properties and objects of countless shapes survive', () => {
  const ring = { next: null };
  ring.next = ring;
  const dictionaries = Array.from({ length: 5000 }, (_, i) => ({ [`word${i}`]: i }));
  const records = [ring, Object.assign([1, 2], { unit: 'cm' }), /b/.exec('abc'), Buffer.from('hi'), ...dictionaries];
  expect(isDeepStrictEqual(roundTrip(records), records)).toBe(true);
});

const refusingCodec = { ...codec, serialize: () => expect.unreachable('It took the slow way') };

test.for<[string, unknown]>([
  [
    'typed arrays',
    [Float16Array.of(0.5), BigInt64Array.of(-1n), new Int16Array([1, 2, 3, 4]).subarray(1), new Float64Array()],
  ],
  [
    'objects without a prototype',
    [Object.groupBy([1, 2], (n) => (n > 1 ? '__proto__' : 'small')), Object.create(null)],
  ],
  ['matches', [/(?<digit>\d)(x)?/.exec('a1'), 'abc'.match(/b/)]],
  [
    'Temporal values',
    [Temporal.ZonedDateTime.from('2027-01-06T10:00[Asia/Tokyo]'), Temporal.Duration.from({ milliseconds: 1500 })],
  ],
  ['URLs', [new URL('https://example.com/a?b#c'), new URLSearchParams('a=1&a=2')]],
])('%s are written as rows', ([, values]) => {
  const copies = decodeRecords(encodeRecords(values, refusingCodec), refusingCodec);
  expect(inspect(copies, { depth: null })).toBe(inspect(values, { depth: null }));
});

test('an array that only looks like a match keeps its holes and names', () => {
  const items = Object.assign(new Array(2).fill(1, 1), { unit: 'cm', index: 0, input: '', groups: undefined });
  expect(isDeepStrictEqual(roundTrip([items]), [items])).toBe(true);
});

test('a forged match around a vast sparse array is refused', () => {
  using memory = new Allocation();
  const writer = new RowWriter(memory, new Shapes(codec));
  writer.beginRow(1);
  writer.header(CONSTANT, Wrapper.regExpMatch);
  writeValue(writer, new Array(2 ** 28 - 1));
  writer.endRow();
  expect(() => new RowReader(writer.shapes).readAll(writer.batch(), [])).toThrow(DamagedFrameError);
});

test('a record is stored as it was when written', () => {
  function* reused() {
    const record = { n: 0, list: [0] };
    for (; record.n < 3; record.n++, record.list[0]++) yield record;
  }
  expect(roundTrip(reused())).toEqual([0, 1, 2].map((n) => ({ n, list: [n] })));
});

test('a changed or missing byte is an error, never another record', () => {
  const bytes = encodeRecords([{ a: 'text', b: [1.5, 2, 3] }, 7n], codec);
  for (let at = 0; at < bytes.length; at++) {
    expect(() => decodeRecords(bytes.with(at, bytes[at] ^ 0x41), codec)).toThrow(DamagedFrameError);
    if (at > 0) expect(() => decodeRecords(bytes.subarray(0, at), codec)).toThrow(DamagedFrameError);
  }
});

test.for([
  [0, -0],
  [NaN, 0 / 0],
  ['é'.repeat(30), `€${'é'.repeat(30)}`.slice(1)],
  [
    { a: 1, b: [2] },
    { b: [2], a: 1 },
  ],
  [Uint8Array.of(1), Buffer.of(1)],
  [new Date(5), new Date(5)],
  [new Point(1), new Point(1)],
  [Temporal.PlainDate.from('2020-01-02'), new Temporal.PlainDate(2020, 1, 2)],
])('%o and %o are one key', ([a, b]) => {
  using index = new KeyIndex(codec);
  expect([index.add(a), index.add(b)]).toEqual([0, 0]);
});

test('keys of another type or value stay apart, however many there are', () => {
  const lookalikes = [
    1,
    '1',
    1n,
    [1],
    true,
    null,
    undefined,
    '',
    '\0',
    [],
    {},
    new Date(1),
    { x: 1 },
    new Point(1),
    '\ud800',
    '\udc00',
  ];
  const keys = [...lookalikes, ...Array.from({ length: 50_000 }, (_, i) => [`k${i}`, i / 2])];
  using index = new KeyIndex(codec);
  const ids = keys.map((_, i) => i);
  expect(keys.map((key) => index.add(key))).toEqual(ids);
  expect(keys.map((key) => index.find(key))).toEqual(ids);
  expect(index.find('absent')).toBe(-1);
});

test.for([new Map(), new Set(), () => 1, Symbol('s'), [/x/]])('%o is refused as a key', (key) => {
  using index = new KeyIndex(codec);
  expect(() => index.add(key)).toThrow(/cannot be part of a key/);
});

function sortedPlaces(keys, ascending) {
  using memory = new Allocation();
  const shapes = new Shapes(codec);
  const [writer, store, addresses, reader] = [
    new RowWriter(memory, shapes),
    new RowStore(memory),
    new IntList(memory),
    new RowReader(shapes),
  ];
  for (const [place, key] of keys.entries()) {
    writer.clear();
    beginSortKey(writer, key, ascending);
    writeValue(writer, place);
    addresses.push(store.addCopy(writer.words, 1, writer.length));
  }
  radixSort(store, addresses.items, keys.length);
  return keys.map((_, i) => {
    store.gather(addresses.items, i, i + 1, writer);
    reader.open(writer.batch());
    return reader.value(0);
  });
}

const numbers = fc.oneof(
  fc.double({ noNaN: true }),
  fc.integer({ min: -3, max: 3 }),
  fc.bigInt(),
  fc.nat(9).map((n) => 2n ** 60n + BigInt(n - 4)),
);
test.for(
  Object.entries({
    numbers,
    strings: fc.oneof(text, fc.string({ unit: fc.constantFrom('\0', 'a', '\xfd', '\xfe', '\xff', '\u0100') })),
    tuples: fc.tuple(fc.boolean(), fc.array(fc.string({ maxLength: 1 }), { maxLength: 2 }), numbers),
    dates: fc.date({ noInvalidDate: true }),
    bytes: fc.uint8Array(),
    'Temporal dates': fc.nat(9999).map((days) => new Temporal.PlainDate(1960, 1, 1).add({ days })),
  }),
)('the radix sort orders %s stably, as the default comparator does', async ([, key]) => {
  for (const [count, ascending] of [
    [30, true],
    [500, false],
    [6000, true],
  ]) {
    const keys = await fc.sample(key, { seed: count, numRuns: count });
    const want = [...keys.keys()].sort((a, b) => compareValues(keys[a], keys[b]) * (ascending ? 1 : -1));
    expect(sortedPlaces(keys, ascending)).toEqual(want);
  }
});

test.for([
  [1, '1'],
  [NaN, 1],
  [null, 1],
  [{}, {}],
  [[1], ['a']],
  [new Date(NaN), new Date(0)],
])('%o and %o have no order', ([a, b]) => {
  expect(() => compareValues(a, b)).toThrow(/Pass a comparator/);
});

test.for([2, 9])('one array of %d with a named property keeps it among thousands without', (length) => {
  const arrays = Array.from({ length: 2000 }, () => new Array(length).fill(1));
  Object.assign(arrays[1234], { unit: 'm' });
  expect(roundTrip(arrays)[1234]).toHaveProperty('unit', 'm');
});
