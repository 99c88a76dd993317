import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError, JobError, RangePartitioner, SparkContext, TaskContext } from 'firesteel';
import { describe, expect, test } from 'vitest';
import { node, temporaryFolder, userProject } from '../../testing/processes.ts';
import { failureOf, sharedContext } from './testing/context.ts';

const sc = await sharedContext();
const numbers: any = sc.parallelize([1, 2, 3, 4], 2);
const pairs = numbers.map((n) => [n % 2, n]);
const add = (a, b) => a + b;

class LineError extends Error {
  detail: object;
  constructor(line: string) {
    super(`bad ${line}`, { cause: new RangeError('inner') });
    this.detail = { line };
  }
}

function parse(line: string) {
  if (line === 'b') throw new LineError(line);
  return line;
}

test.for([
  { through: 'map', step: (lines) => lines.map(parse) },
  { through: 'mapAsync', step: (lines) => lines.mapAsync(async (line) => parse(await sleep(5, line))) },
  { through: 'mapPartitions', step: (lines) => lines.mapPartitions((own) => own.toArray().map(parse)) },
])('a failure in $through names the stage, partition, line and file, and keeps the error', async ({ step }) => {
  const folder = temporaryFolder({ '1.txt': 'a\n', '2.txt': 'b\n' });
  const error = await failureOf(() => step(sc.textFile(folder)).distinct().count());
  const file = join(folder, '2.txt');
  expect(error).toBeInstanceOf(JobError);
  expect(error.task).toMatchObject({ partition: 1, file, stageName: expect.stringMatching(/^distinct at errors/) });
  expect(error.message).toContain(`in stage ${error.task!.stageId}.0`);
  expect(error.message).toContain(`bad b (at ${import.meta.filename}:22, in partition 1, while reading ${file})`);
  expect(error.cause).toBeInstanceOf(LineError);
  expect(error.cause).toMatchObject({ detail: { line: 'b' }, cause: new RangeError('inner') });
  expect(error.stack!.split('\n')[1]).toContain(import.meta.filename);
});

test.for([['text'], [null], [{ status: 404 }]])('a thrown %j is the cause', async ([thrown]) => {
  const failing = numbers.map(() => {
    throw thrown;
  });
  expect((await failureOf(() => failing.count())).cause).toEqual(thrown);
});

test('a crashed task process fails the job and no later one', async () => {
  await expect(numbers.foreach(() => process.exit(3))).rejects.toThrow(/process exited with code 3/);
  expect(await numbers.sum()).toBe(10);
});

test('a missing input is named, with the line of the action', async () => {
  const path = join(temporaryFolder(), 'gone');
  const error = await failureOf(() => sc.textFile(path).count());
  expect(error).toBeInstanceOf(InputError);
  expect(error.stack).toMatch(new RegExp(`^InputError: .*${path}\n +at .*errors.test.ts`));
});

test("an accumulator whose merge throws on the driver has no value, and the job's result stands", async () => {
  const total = sc.accumulator(0, (a, b) => (TaskContext.get() ? a + b : JSON.parse('{')), 'named');
  expect(await numbers.map((n) => total.add(n)).count()).toBe(4);
  expect(() => total.value).toThrow(/merge function threw SyntaxError/);
  total.reset();
  expect(total.value).toBe(0);
});

test.for<[string, () => unknown, RegExp]>([
  ['an async map', () => numbers.map(async (n) => n), /^map does not await.*mapAsync/],
  ['an async filter', () => numbers.filter(async () => false), /^filter does not await.*mapAsync/],
  ['a promise from map', () => numbers.map((n) => Promise.resolve(n)).count(), /map at errors.*mapAsync/],
  ['a promise from filter', () => numbers.filter(() => Promise.resolve(false)).count(), /filter at errors.*mapAsync/],
  ['promises from flatMap', () => numbers.flatMap((n) => [Promise.resolve(n)]).count(), /mapAsync/],
  ['a promise inside a record', () => numbers.map((n) => [n, Promise.resolve(n)]).collect(), /mapAsync/],
  ['an async fold', () => numbers.fold(0, async (a) => a), /^fold does not await/],
  ['an async merge', () => numbers.aggregate(0, add, async (a) => a), /^aggregate does not await/],
  ['a promise from a merge', () => numbers.aggregate(0, add, (a) => Promise.resolve(a)), /^aggregate does not await/],
  ['a missing merge', () => numbers.aggregate(0, add), /^aggregate needs a function/],
  [
    'a pair method on numbers',
    () => numbers.reduceByKey(add).count(),
    /Expected a \[key, value\].*reduceByKey at errors/,
  ],
  ['a sum of strings', () => numbers.map(String).sum(), /Expected a number, and got '\d'/],
  ['a comparator that gives booleans', () => numbers.max((a, b) => a > b), /comparator must give.*gave (true|false)/],
  ['the same in a sort', () => pairs.sortByKey(true, 1, (a, b) => a > b).count(), /comparator must give/],
  ['a key function for a comparator', () => numbers.top(2, (n) => -n), /comparator takes two values/],
  ['a signal outside its options', () => numbers.count(new AbortController().signal), /takes the options { signal }/],
  ['a controller for a signal', () => numbers.count({ signal: new AbortController() }), /must be an AbortSignal/],
  ['a bare concurrency', () => numbers.mapAsync(String, 2), /takes the options { concurrency }/],
  ['a fraction alone', () => numbers.sample(0.5), /withReplacement must be true or false/],
  ['a seed of text', () => numbers.sample(false, 0.5, 'a'), /seed must be a number/],
  ['fractions in an object', () => pairs.sampleByKey(false, { 0: 1 }), /must be a Map/],
  ['a union without an array', () => sc.union(numbers), /needs an array of RDDs/],
  ['ranges of an array', () => new RangePartitioner(2, [] as never), /needs an RDD of pairs/],
  ['a misspelt option', () => SparkContext.create({ master: 'local[1]', name: 'a' } as never), /appName, master, conf/],
])('%s is refused', async ([, step, message]) => {
  expect((await failureOf(step)).message).toMatch(message);
});

describe('a program', () => {
  async function run(body: string, flags: string[] = []) {
    const head = `import { SparkContext } from 'firesteel';\nawait using sc = await SparkContext.create({ master: 'local[2]' });\n`;
    const cwd = userProject({ 'job.ts': head + body, 'in.txt': 'a\n' });
    const { code, stdout, stderr } = await node([...flags, 'job.ts'], { cwd });
    return { code, stdout, stderr: stderr.replaceAll(`${cwd}/`, '').replaceAll(/(?<=\.ts:\d+):\d+/g, '') };
  }

  test('that catches no failure prints a short report', async () => {
    const { code, stderr } = await run(`const fail = () => { throw Object.assign(new Error('no'), { code: 7 }); };
      await sc.textFile('in.txt', 1).map(fail).count();`);
    expect(stderr).toBe(
      'JobError: count at job.ts:4 failed in stage 0, partition 0, while reading in.txt\n    at job.ts:4\n' +
        'Caused by: Error: no\n    at fail (job.ts:3) {\n  code: 7\n}\n',
    );
    expect(code).toBe(1);
  });

  test('whose input is missing says only that', async () => {
    const { code, stderr } = await run(`await sc.textFile('gone').count();`);
    expect({ code, stderr }).toEqual({
      code: 1,
      stderr: 'InputError: Input path does not exist: gone\n    at job.ts:3\n',
    });
  });

  test('keeps its own handler of uncaught errors', async () => {
    const outcome = await run(`process.on('uncaughtException', ({ name }) => console.log(name));
      await sc.textFile('gone').count();`);
    expect(outcome).toMatchObject({ stdout: 'InputError\n', stderr: '' });
  });

  test('shows what a task prints before what follows the action', async () => {
    const outcome = await run(`for (let i = 0; i < 3; i++) {
      await sc.parallelize([i], 1).foreach((n) => (console.log('out', n), console.error('err', n)));
      console.log('done');
    }`);
    expect(outcome).toEqual({
      code: 0,
      stdout: 'out 0\ndone\nout 1\ndone\nout 2\ndone\n',
      stderr: 'err 0\nerr 1\nerr 2\n',
    });
  });

  test.for([1, 20])('survives a collect of %i partitions that its heap cannot hold', async (partitions) => {
    const { code, stdout, stderr } = await run(
      `const rows = sc.range(0, 3e6, 1, ${partitions}).map((n) => ({ n, more: [n] }));
      await rows.collect().catch(({ message }) => console.log(message));
      console.log((await rows.take(100_000)).length);`,
      ['--max-old-space-size=96'],
    );
    expect(stdout, stderr).toMatch(/^The results fill the driver's heap of \d+ MiB.*toLocalIterator.*\n100000\n$/);
    expect(code).toBe(0);
  });
});
