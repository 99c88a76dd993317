import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect as connectTcp, createServer, type AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { connect, listen, RpcError } from '@firesteel/rpc';
import { mutateBytes, type Random } from './mutate.ts';

const host = '127.0.0.1';
const greeting = { host, service: 'fuzz', token: 'right' };
const handlers = {
  echo: (value) => value,
  note() {},
  size: async (_, { body }) => (await buffer(body)).length,
  async *letters() {
    yield* 'abc';
  },
};

let ends: Promise<RpcError>[] = [];
const server = await listen({
  accept({ token }, peer) {
    if (token !== 'right') throw new RpcError('unauthenticated', 'Wrong token');
    ends.push(peer.closed);
    return handlers;
  },
});

async function converse(port: number): Promise<void> {
  const peer = await connect<typeof handlers>({ ...greeting, port });
  try {
    peer.send('note', new Map([[1n, /x/]]));
    await Promise.all([
      peer.call('echo', { list: [1, 2.5, 'three'], bytes: new Uint8Array(9) }),
      peer.call('size', undefined, { body: [Buffer.from('body')] }),
      Array.fromAsync(peer.stream('letters', undefined)),
    ]);
  } finally {
    peer.close();
  }
}

let onSocket;
const standIn = createServer((socket) => onSocket(socket.on('error', () => {}))).listen(0, host);
await once(standIn, 'listening');
const standInPort = (standIn.address() as AddressInfo).port;

// One sound conversation, recorded in both directions.
const recording = new Promise<Buffer[]>((resolve) => {
  onSocket = (client) => {
    const upstream = connectTcp(server.port, host).on('error', () => {});
    const heard = [client, upstream].map(async (socket) => {
      const chunks: Buffer[] = [];
      await new Promise((closed) => socket.on('data', (chunk) => chunks.push(chunk)).on('close', closed));
      return Buffer.concat(chunks);
    });
    client.pipe(upstream).pipe(client);
    resolve(Promise.all(heard));
  };
});
await converse(standInPort);
const [requests, replies] = await recording;

/** The server ends the connection with a cause, and goes on serving. */
export async function rpcRequests(random: Random) {
  ends = [];
  const socket = connectTcp(server.port, host).on('error', () => {});
  await new Promise((resolve) => socket.end(mutateBytes(random, requests)).resume().on('close', resolve));
  const [cause] = await Promise.all(ends);
  assert(cause === undefined || cause instanceof RpcError);
  if (random(20) === 0) await converse(server.port);
  return cause?.message.startsWith('The connection was closed') ? undefined : (cause?.message ?? 'not admitted');
}

/** Every call of the client settles. */
export async function rpcReplies(random: Random) {
  onSocket = (socket) => socket.resume().end(mutateBytes(random, replies));
  try {
    await converse(standInPort);
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    return error.message;
  }
  return undefined;
}
