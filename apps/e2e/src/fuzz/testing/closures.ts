import assert from 'node:assert/strict';
import { basename } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { crc32 } from 'node:zlib';
import { load, prepareClosures, ship } from '@firesteel/closures';
import { mutateBytes, mutateField, type Random } from './mutate.ts';

prepareClosures({ appRoot: import.meta.dirname });

const HEADER_BYTES = 5;
class Rate {
  factor = 2;
  apply(n: number) {
    return n * this.factor;
  }
}
const table = { rates: new Map([['a', new Rate()]]), since: new Date(0), name: basename, self: {} };
table.self = table;
const shipment = ship((n: number) => [table.rates.get('a')!.apply(n), table.name('/x/y'), Object.keys(table).length]);

/** Damaged code never runs. */
export function closures(random: Random) {
  try {
    assert.deepEqual(load<Function>({ ...shipment, bytes: mutateBytes(random, shipment.bytes) })(2), [4, 'y', 4]);
  } catch (error) {
    if (!(error as Error).message.startsWith('Cannot read a shipped value')) throw error;
    return (error as Error).message;
  }
  return undefined;
}

/** The checksum is made to match. Such a graph is code from a trusted sender, so any error will do, if it comes. */
export function graphs(random: Random) {
  const body = shipment.bytes.subarray(HEADER_BYTES);
  const graph = deserialize(body);
  mutateField(random, graph);
  const damaged = random(4) === 0 ? mutateBytes(random, body) : serialize(graph);
  const bytes = Buffer.concat([shipment.bytes.subarray(0, HEADER_BYTES), damaged]);
  bytes.writeUInt32LE(crc32(damaged), 1);
  try {
    load({ ...shipment, bytes });
  } catch (error) {
    assert(error instanceof Error);
    return error.message;
  }
  return undefined;
}
