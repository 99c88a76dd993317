import { expect, test } from 'vitest';
import { Conf, formatBytes, keys, parse, parseMaster, redact, REDACTED } from './index.ts';
import { keysBySection } from './keys/index.ts';

test.for([
  ['512m', parse.bytes(), 512 * 2 ** 20],
  ['1.5GB', parse.bytes(), 1.5 * 2 ** 30],
  ['64', parse.bytes('m'), 64 * 2 ** 20],
  ['5min', parse.duration(), 300_000],
  ['60', parse.duration('s'), 60_000],
  [' TRUE ', parse.boolean, true],
  ['a, b,,', parse.list, ['a', 'b']],
] as const)('reads %s', ([text, parser, want]) => {
  expect(parser(text)).toEqual(want);
});

test('a bad value is refused with its key, and later layers win', () => {
  expect(() => new Conf({ 'spark.executor.memory': 'lots' })).toThrow(
    /spark.executor.memory is "lots": expected a size/,
  );
  expect(() => new Conf({ 'spark.executor.cores': 1.5 })).toThrow(/whole number of at least 1/);
  const conf = new Conf(
    { 'spark.executor.cores': 1 },
    { 'spark.executor.cores': 3 },
    { 'spark.executor.cores': undefined },
  );
  expect(conf.get('spark.executor.cores')).toBe(3);
});

test('every key is defined once and its default parses', () => {
  const names = Object.values(keysBySection).flatMap((section) => Object.keys(section));
  expect(names).toEqual(Object.keys(keys));
  for (const name of names) expect(() => new Conf().get(name)).not.toThrow();
});

test.for([
  ['local', { kind: 'local', cores: 1, maxFailures: 1 }],
  ['local[4,2]', { kind: 'local', cores: 4, maxFailures: 2 }],
  ['local-cluster[2,1,1024]', { kind: 'local-cluster', workers: 2, coresPerWorker: 1, memoryPerWorkerMiB: 1024 }],
  [
    'sparks://a:1,[::1]:2',
    {
      kind: 'standalone',
      tls: true,
      endpoints: [
        { host: 'a', port: 1 },
        { host: '[::1]', port: 2 },
      ],
    },
  ],
  ['k8s://api:6443', { kind: 'kubernetes', apiServer: 'https://api:6443' }],
] as const)('parses the master %s', ([url, want]) => {
  expect(parseMaster(url)).toEqual(want);
});

test.for(['local[0]', 'spark://host', 'spark://host:70000', 'http://host:1'])(
  'refuses the master %s by name',
  (url) => {
    expect(() => parseMaster(url)).toThrow(url);
  },
);

test('secrets, executor variables and URL passwords are hidden', () => {
  expect(
    redact({ 'spark.a.token': 'x', 'spark.executorEnv.A': 'y', 'spark.db': 'pg://me:p@ss@db/x', 'spark.b': '1' }),
  ).toEqual({
    'spark.a.token': REDACTED,
    'spark.executorEnv.A': REDACTED,
    'spark.db': 'pg://me:***@db/x',
    'spark.b': '1',
  });
});

test('sizes are shown in binary units', () => {
  expect([0, 1023, 1536, 2 ** 30].map(formatBytes)).toEqual(['0 B', '1023 B', '1.5 KiB', '1.0 GiB']);
});
