import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { connect as connectTcp, createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setImmediate as turn } from 'node:timers/promises';
import { serialize } from 'node:v8';
import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WINDOW_BYTES } from './flow.ts';
import { encodeHeader, FrameDecoder, FrameKind, MAGIC } from './frames.ts';
import { connect, listen, RpcError } from './index.ts';

const MIB = 1024 * 1024;
const frame = (kind, id, payload) => Buffer.concat([encodeHeader(kind, id, payload.length), payload]);
const greeting = (content) =>
  Buffer.concat([MAGIC, frame(FrameKind.greeting, 0, Buffer.from(JSON.stringify(content)))]);
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 5 });

async function serve(handlers, limits = {}) {
  const clients = [];
  const server = await listen({
    ...limits,
    accept({ token }, client) {
      if (token !== 'right') throw new RpcError('unauthenticated', 'Wrong token');
      clients.push(client);
      client.send('welcome', 'hello');
      return handlers;
    },
  });
  onTestFinished(() => server.close());
  const open = (more = {}) =>
    connect({
      host: '127.0.0.1',
      port: server.port,
      service: 'test',
      token: 'right',
      handlers: { welcome() {} },
      ...more,
    });
  /** Sends raw bytes, and returns all that comes back. */
  const exchange = (bytes) => buffer(connectTcp(server.port, '127.0.0.1').end(bytes)).catch(() => Buffer.alloc(0));
  return { server, clients, open, exchange };
}

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { host: '127.0.0.1', port: server.address().port, service: 'test' };
}

test('calls and messages carry structured values both ways, in order', async () => {
  const seen = [];
  const { open, clients } = await serve({ note: (value) => seen.push(value), echo: (value) => ({ value, seen }) });
  const welcomes = [];
  const peer = await open({ handlers: { welcome: (word) => welcomes.push(word), double: (number) => 2 * number } });
  const value = { bytes: randomBytes(MIB), map: new Map([[1n, undefined]]), cores: Infinity };
  peer.send('note', 1);
  peer.send('note', 2);
  const reply = await peer.call('echo', value);
  expect(reply.value.bytes.equals(value.bytes)).toBe(true);
  expect(reply).toMatchObject({ value: { map: value.map, cores: Infinity }, seen: [1, 2] });
  expect([await clients[0].call('double', 21), welcomes]).toEqual([42, ['hello']]);
});

test("a handler's error keeps its code, and only declared methods can be called", async () => {
  const { open } = await serve({
    refuse: () => Promise.reject(new RpcError('conflict', 'Taken')),
    crash: () => null.x,
  });
  const peer = await open();
  await expect(peer.call('refuse')).rejects.toMatchObject({ code: 'conflict', message: 'Taken' });
  await expect(peer.call('crash')).rejects.toMatchObject({ code: 'internal' });
  await expect(peer.call('constructor')).rejects.toMatchObject({ code: 'invalid' });
  peer.send('crash');
  expect((await peer.closed).message).toMatch(/^A message could not be handled/);
});

test('a stream runs only a window ahead of its reader, and stops when the reader does', async () => {
  let produced = 0;
  let stopped = false;
  async function* endless() {
    try {
      for (;;) yield Buffer.alloc(MIB, produced++);
    } finally {
      stopped = true;
    }
  }
  const peer = await (await serve({ endless, nothing() {} })).open();
  let read = 0;
  for await (const chunk of peer.stream('endless')) {
    expect(chunk[0]).toBe(read++);
    await peer.call('nothing');
    expect(produced - read).toBeLessThanOrEqual(WINDOW_BYTES / MIB + 1);
    if (read === 12) break;
  }
  await eventually(() => expect(stopped).toBe(true));
});

test('a body arrives whole, and one that breaks off fails both sides', async () => {
  const failures = [];
  const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');
  const peer = await (
    await serve({ upload: (_, { body }) => buffer(body).then(digest, (error) => void failures.push(error.code)) })
  ).open();
  const bytes = randomBytes(10 * MIB + 1);
  expect(await peer.call('upload', undefined, { body: [bytes] })).toBe(digest(bytes));
  function* broken() {
    yield bytes;
    throw new Error('Unreadable');
  }
  await expect(peer.call('upload', undefined, { body: broken() })).rejects.toThrow('Unreadable');
  await eventually(() => expect(failures).toEqual(['disconnected']));
});

test('an abort reaches the handler, and a lost connection rejects what is in flight', async () => {
  const signals = [];
  const { open, server } = await serve({ hang: (_, { signal }) => (signals.push(signal), once(signal, 'abort')) });
  const peer = await open();
  await expect(peer.call('hang', undefined, { signal: AbortSignal.timeout(5) })).rejects.toThrow(/timeout/);
  await eventually(() => expect(signals[0].aborted).toBe(true));
  const inFlight = peer.call('hang').catch((error) => error.code);
  await server.close();
  expect(await inFlight).toBe('disconnected');
});

test('a message over the limit is refused by the sender or the receiver', async () => {
  const { open } = await serve({ echo: (value) => value, large: () => Buffer.alloc(2000) }, { maxMessageBytes: 1000 });
  const peer = await open();
  await expect(peer.call('large')).rejects.toMatchObject({ code: 'too-large' });
  await expect(peer.call('echo', Buffer.alloc(2000))).rejects.toThrow(/over the limit of 1000/);
});

test('an error that quotes an argument of the largest size is cut, and the server goes on', async () => {
  const refuse = (text) => {
    throw new RpcError('not-found', `There is no ${text}, and nothing like ${text}`);
  };
  const { open } = await serve({ refuse }, { maxMessageBytes: 1000 });
  const peer = await open();
  await expect(peer.call('refuse', 'é€'.repeat(240))).rejects.toMatchObject({ code: 'not-found' });
  peer.send('refuse', 'x'.repeat(960));
  expect((await peer.closed).message).toContain('There is no xxx');
});

test('a peer that stops answering is given up', async () => {
  const mute = await listening(createServer((socket) => socket.resume().write(greeting({}))));
  expect((await (await connect({ ...mute, timeoutMs: 20 })).closed).message).toContain('silent');
});

test('a wrong token, a closed port and a web server are told apart', async () => {
  const { open, server } = await serve({});
  await expect(open({ token: 'wrong' })).rejects.toMatchObject({ code: 'unauthenticated' });
  await expect(connect(await listening(createHttpServer()))).rejects.toMatchObject({ code: 'not-rpc' });
  await server.close();
  await expect(open()).rejects.toMatchObject({ code: 'unreachable' });
});

test('a plain HTTP request is closed without a reply', async () => {
  const { server, exchange } = await serve({});
  expect(await exchange('GET / HTTP/1.1\r\n\r\n')).toHaveLength(0);
  await expect(fetch(`http://127.0.0.1:${server.port}`)).rejects.toMatchObject({ cause: { code: 'UND_ERR_SOCKET' } });
});

test('nothing is handled or sent for a client that is refused', async () => {
  const act = vi.fn();
  const { exchange } = await serve({ act });
  const answer = await exchange(
    Buffer.concat([greeting({ service: 'test', token: 'wrong' }), frame(FrameKind.send, 0, serialize(['act']))]),
  );
  await turn();
  expect(answer).toEqual(greeting({ refusal: { code: 'unauthenticated', message: 'Wrong token' } }));
  expect(act).not.toHaveBeenCalled();
});

test('the decoder finds the same frames wherever the bytes are cut', async () => {
  const frames = fc.array(
    fc.record({ kind: fc.nat(255), id: fc.nat(), payload: fc.uint8Array().map((bytes) => Buffer.from(bytes)) }),
  );
  const property = fc.property(frames, fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1 }), (sent, cuts) => {
    const bytes = Buffer.concat([MAGIC, ...sent.map(({ kind, id, payload }) => frame(kind, id, payload))]);
    const decoder = new FrameDecoder(MIB);
    const found = [];
    for (let at = 0, piece = 0; at < bytes.length;) {
      decoder.push(bytes.subarray(at, (at += cuts[piece++ % cuts.length])));
      for (let next; (next = decoder.next());) found.push(next);
    }
    expect(found).toEqual(sent);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('no bytes, before or after a greeting, stop the server', async () => {
  const { open, exchange } = await serve({ echo: (value) => value, read: (_, { body }) => buffer(body) });
  const call = fc.tuple(fc.constantFrom('echo', 'read', '__proto__'), fc.anything(), fc.boolean());
  const encoded = fc.oneof(fc.anything(), call).map((value) => serialize(value));
  const damaged = fc
    .tuple(encoded, fc.nat(), fc.nat(255))
    .map(([bytes, at, byte]) => Buffer.from(bytes).fill(byte, at % bytes.length, (at % bytes.length) + 1));
  const frames = fc.tuple(fc.nat(12), fc.nat(3), fc.oneof(encoded, damaged)).map((parts) => frame(...parts));
  const start = fc.oneof(
    { weight: 4, arbitrary: fc.constant(greeting({ service: 'test', token: 'right' })) },
    { weight: 1, arbitrary: fc.oneof(fc.jsonValue().map(greeting), fc.constant(MAGIC), fc.uint8Array()) },
  );
  for (const [first, rest, noise] of await fc.sample(fc.tuple(start, fc.array(frames), fc.uint8Array()), {
    seed: 2,
    numRuns: 600,
  })) {
    await exchange(Buffer.concat([first, ...rest, noise]));
  }
  expect(await (await open()).call('echo', 'still here')).toBe('still here');
});

test('TLS from a shared secret admits only those who know it, and shows nothing on the wire', async () => {
  const { server, open } = await serve({ echo: (text) => text }, { tls: { sharedSecret: 'ours' } });
  let wire = '';
  const tap = await listening(
    createServer((client) => {
      const upstream = connectTcp(server.port, '127.0.0.1');
      for (const socket of [client, upstream]) socket.on('data', (bytes) => (wire += bytes)).on('error', () => {});
      client.pipe(upstream).pipe(client);
    }),
  );
  const peer = await open({ port: tap.port, tls: { sharedSecret: 'ours' } });
  expect(await peer.call('echo', 'confidential')).toBe('confidential');
  expect(wire).not.toMatch(/confidential|right|^$/);
  await expect(open({ tls: { sharedSecret: 'theirs' } })).rejects.toMatchObject({ code: 'unreachable' });
  await expect(open()).rejects.toMatchObject({ code: 'not-rpc' });
});
