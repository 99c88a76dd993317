import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Conf } from '@firesteel/config';
import { connect, listen, RpcError } from '@firesteel/rpc';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { blockName, mapFileName, shufflePieceName } from '../file-names.ts';
import { encodeIndex, MAP_HEADER_BYTES } from '../shuffle/map-file.ts';
import { BlockClient, blocksInFolder, fetchInputs } from './index.ts';

const KIB = 1024;

/** An executor "1" that serves a folder. `tamper` stands between its files and the wire. */
async function holder(settings = {}, tamper = (chunks, _attempt) => chunks) {
  const root = mkdtempSync(join(tmpdir(), 'firesteel-test-'));
  const folder = join(root, 'holder');
  mkdirSync(folder);
  const handlers = blocksInFolder(folder);
  const requests = [];
  const readPieces = (pieces, context) => tamper(handlers.readPieces(pieces, context), requests.push(pieces));
  const server = await listen({ accept: () => ({ ...handlers, readPieces }) });
  onTestFinished(() => server.close().then(() => rmSync(root, { recursive: true })));
  const conf = new Conf({ 'spark.shuffle.io.retryWait': '1ms' }, settings);
  const client = new BlockClient(conf);
  client.add('1', () => connect({ host: '127.0.0.1', port: server.port, service: 'blocks' }));

  async function fetch(pieces, signal?) {
    const bytes = Buffer.alloc(8192 * KIB);
    let size = 0;
    const landing = { reserve: (more) => (size += more) - more, writeAt: (part, at) => bytes.set(part, at) };
    const outcomes = await client.fetch('1', pieces, landing, signal);
    return outcomes.map((outcome) => (typeof outcome === 'string' ? outcome : bytes.toString('latin1', ...outcome)));
  }
  function write(name, size) {
    writeFileSync(join(folder, name), randomBytes(size));
    return readFileSync(join(folder, name), 'latin1');
  }
  /** Each run has one text for each reducer. */
  function writeMapFile(name, runs) {
    let at = MAP_HEADER_BYTES;
    const starts = runs.map((run) => Float64Array.of(at, ...run.map((text) => (at += text.length))));
    const { header, index } = encodeIndex(starts, [...runs[0].keys()], at);
    writeFileSync(join(folder, name), Buffer.concat([header, Buffer.from(runs.flat().join('')), index]));
  }
  return { root, folder, conf, server, client, requests, fetch, write, writeMapFile };
}

test('blocks of any sizes arrive whole and in order, around those that are missing', async () => {
  const { fetch, write } = await holder();
  const size = fc.oneof(fc.nat(2000), fc.constantFrom(0, 512 * KIB - 1, 512 * KIB, 512 * KIB + 1, 1024 * KIB));
  await fc.assert(
    fc.asyncProperty(fc.array(fc.option(size), { maxLength: 7 }), async (sizes) => {
      const names = sizes.map((each, index) => (each === null ? 'absent' : `block_${index}`));
      const contents = sizes.map((each, index) => (each === null ? 'ENOENT' : write(names[index], each)));
      const fetched = await fetch(names.map((name) => ({ name })));
      expect(fetched.map((text, index) => text.replace(/^(ENOENT).*/, '$1') === contents[index])).not.toContain(false);
      expect(fetched).toHaveLength(sizes.length);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("nothing outside the executor's folder is served or removed", async () => {
  const { root, folder, fetch } = await holder();
  writeFileSync(join(root, 'private'), 'private');
  for (const name of ['../private', join(root, 'private'), '..']) {
    expect(await fetch([{ name }])).toEqual([expect.stringContaining("is not a block's name")]);
    expect(() => blocksInFolder(folder).discard(name, undefined)).toThrow("is not a block's name");
  }
});

test.for([
  ['a broken stream', () => Promise.reject(new RpcError('disconnected', 'cut'))],
  ['a flipped bit', (chunk) => void (chunk.bytes[7] ^= 1)],
])('after %s only the unfinished pieces are asked for again', async ([, harm]) => {
  const { fetch, write, requests } = await holder({}, async function* (chunks, attempt) {
    for await (const chunk of chunks) {
      if (attempt === 1 && chunk.begun.length === 0) await harm(chunk);
      yield chunk;
    }
  });
  const contents = [write('a', 100), write('b', 1500 * KIB), write('c', 100)];
  expect((await fetch([{ name: 'a' }, { name: 'b' }, { name: 'c' }])).join() === contents.join()).toBe(true);
  expect(requests.map((pieces) => pieces.map(({ name }) => name).join(''))).toEqual(['abc', 'bc']);
});

test('retries end at their limit, and at once when the holder is lost or the task is cancelled', async () => {
  const broken = () => Promise.reject(new RpcError('disconnected', 'cut'));
  const limited = await holder({ 'spark.shuffle.io.maxRetries': 2 }, broken);
  expect([await limited.fetch([{ name: 'a' }]), limited.requests.length]).toEqual([['cut'], 3]);

  const { client, fetch, requests } = await holder({ 'spark.shuffle.io.retryWait': '1h' }, broken);
  const cancellation = new AbortController();
  const [cancelled, orphaned] = [fetch([{ name: 'a' }], cancellation.signal), fetch([{ name: 'a' }])];
  await expect.poll(() => requests.length, { timeout: 30_000 }).toBe(2);
  cancellation.abort(new Error('cancelled'));
  await expect(cancelled).rejects.toThrow('cancelled');
  client.remove('1');
  expect(await orphaned).toEqual(['The executor was lost']);
});

test('a result is removed once it has been taken', async () => {
  const { client, folder, write } = await holder();
  const content = write('result.1.draft', 700 * KIB);
  expect((await client.take('1', 'result.1.draft')).toString('latin1') === content).toBe(true);
  await expect.poll(() => existsSync(join(folder, 'result.1.draft')), { timeout: 30_000 }).toBe(false);
});

test('a task gets a cached block, or else the map output behind it, or else a fetch failure', async () => {
  const { root, folder, client, conf, writeMapFile } = await holder();
  const block = { rddId: 5, version: 0, partition: 1 };
  const plan = {
    nodes: [{ rddId: 5, cache: { version: 0 }, inputs: [{ kind: 'shuffle', shuffleId: 3 }] }],
    mapOutputs: new Map([[3, { taskIds: [10, 11], executorIds: ['0', '1'], fullMaps: [0, 1] }]]),
  };
  async function inputs() {
    const task = { partition: 1, cachedBlocks: [{ ...block, executorIds: ['lost', '1'] }] };
    const fetch = fetchInputs(client, '0', conf);
    const { file, ranges } = await fetch(task, plan, join(root, 'fetched'), () => new AbortController().signal);
    return Array.from(ranges, ([key, range]) => [key, readFileSync(file).toString('utf8', ...range)]);
  }
  writeFileSync(join(folder, blockName(block)), 'cached');
  writeMapFile(mapFileName(3, 11), [
    ['a', 'bb', 'c'],
    ['d', '', 'e'],
    ['', 'ff', ''],
  ]);
  expect(await inputs()).toEqual([[blockName(block), 'cached']]);
  rmSync(join(folder, blockName(block)));
  expect(await inputs()).toEqual([[shufflePieceName(3, 11, 1), 'bbff']]);
  rmSync(join(folder, mapFileName(3, 11)));
  await expect(inputs()).rejects.toMatchObject({ failure: { shuffleId: 3, mapIndex: 1, executorId: '1' } });
});
