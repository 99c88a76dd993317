import { expect, test } from 'vitest';
import { read, save } from '../../../../libs/storage/testing/jobs.ts';
import { start, temporaryFolder } from '../../testing/processes.ts';
import { sparkEnvironment } from '../../testing/tools.ts';

const FLAT = {
  id: 'bigint',
  text: 'string',
  ratio: 'number',
  flag: 'boolean',
  price: 'decimal(30,4)',
  day: 'date',
  at: 'timestamp',
  city: 'string',
};
const schema = {
  ...FLAT,
  raw: 'binary',
  tags: ['string'],
  counts: ['string', 'bigint'],
  point: { x: 'number', path: [{ n: 'int' }] },
};
const at = new Date('2024-01-31T10:00:00.123Z');
// The rows of exchange.py.
const nested = [
  [
    9007199254740993n,
    'say "é",\n\\ 😀',
    -0.1,
    true,
    '12345678901234567890.1234',
    Temporal.PlainDate.from('1969-12-31'),
    at,
    'a/b c',
    new Uint8Array([0, 255]),
    ['x', null],
    new Map([['k', 1n]]),
    { x: 1.5, path: [{ n: 1 }, { n: 2 }] },
  ],
  [2n],
  [
    3n,
    '007',
    1e21,
    false,
    '-0.5000',
    Temporal.PlainDate.from('2024-02-29'),
    at,
    'Köln',
    new Uint8Array(),
    [],
    new Map(),
    { x: null, path: [] },
  ],
].map((values) => Object.fromEntries(Object.keys(schema).map((field, index) => [field, values[index] ?? null])));
const flat = nested.map((record) => Object.fromEntries(Object.keys(FLAT).map((field) => [field, record[field]])));
const byId = (records) => records.toSorted((a, b) => (a.id < b.id ? -1 : 1));

test('Apache Spark and Firesteel read the same rows from what the other writes', async () => {
  const folder = temporaryFolder();
  const inParts = (records) => [[], records.slice(0, 1), records.slice(1)];
  await save('parquet', `${folder}/ours/parquet`, inParts(nested), { schema });
  await save('parquet', `${folder}/ours/zstd`, inParts(nested), { schema, compression: 'zstd' });
  await save('parquet', `${folder}/ours/partitioned`, inParts(nested), {
    schema,
    partitionBy: 'city',
    compression: 'gzip',
  });
  await save('json', `${folder}/ours/json`, inParts(nested), { compression: 'gzip' });
  await save('csv', `${folder}/ours/csv`, inParts(flat));
  await save('json', `${folder}/ours/empty`, [['', null, 'a'].map((city, id) => ({ id, city }))], {
    partitionBy: 'city',
  });

  const env = { ...sparkEnvironment(), TZ: 'UTC' };
  const { stdout, stderr } = await start(env.PYSPARK_PYTHON, [`${import.meta.dirname}/exchange.py`, folder], {
    env,
    cwd: folder,
  }).ended;
  expect(stdout, stderr).toContain('REPORT');
  expect(JSON.parse(/REPORT (.*)/.exec(stdout)[1])).toEqual({
    schema: true,
    parquet: [],
    zstd: [],
    partitioned: [],
    json: [],
    csv: [],
    empty: ['None', '__EMPTY__', 'a'],
  });

  for (const name of ['parquet', 'partitioned', 'legacy']) {
    expect(byId(await read('parquet', `${folder}/theirs/${name}`, { timestamps: 'date' })), name).toEqual(byId(nested));
  }
  const [exact] = await read('parquet', `${folder}/theirs/parquet`, { columns: ['day', 'at'] });
  expect(JSON.stringify(exact)).toBe('{"day":"1969-12-31","at":"2024-01-31T10:00:00.123Z"}');
  expect(await read('csv', `${folder}/theirs/csv`, { schema: FLAT, escape: '\\', nullValues: [''] })).toEqual(flat);
  expect(await read('json', `${folder}/theirs/json`)).toEqual([
    {
      ...nested[0],
      price: Number(nested[0].price),
      day: '1969-12-31',
      at: at.toISOString(),
      raw: 'AP8=',
      counts: { k: 1 },
    },
    { ...nested[1], id: 2 },
    { ...nested[2], id: 3, price: -0.5, day: '2024-02-29', at: at.toISOString(), raw: '', counts: {} },
  ]);
});
