// What it costs to ship and load closures: node apps/bench/src/closures/shipping.ts
import { serialize } from 'node:v8';
import { load, recordCodec, ship, userCallSite } from '@firesteel/closures';

/** The median of five rounds, in microseconds a call. */
function time(calls: number, run: (i: number) => unknown): number {
  const rounds = Array.from({ length: 5 }, () => {
    const start = performance.now();
    for (let i = 0; i < calls; i++) run(i);
    return ((performance.now() - start) * 1000) / calls;
  });
  return rounds.toSorted((a, b) => a - b)[2];
}

const report = (what: string, figure: string): void => console.log(what.padEnd(44), figure);
const reportTime = (what: string, microseconds: number): void => report(what, `${microseconds.toFixed(1)} µs`);

const weights = { slope: 2 };
const scale = (x: number): number => x * weights.slope;

const start = performance.now();
const small = ship((x: number) => x * weights.slope);
report('first closure in a process', `${(performance.now() - start).toFixed(1)} ms`);

reportTime(
  'ship, no captures',
  time(1000, () => ship((a: number, b: number) => a + b)),
);
reportTime(
  'ship, two captures',
  time(1000, (i) => ship((x: number) => x * weights.slope + i)),
);
reportTime(
  'ship, calling a second function',
  time(1000, (i) => ship((x: number) => scale(x) + i)),
);
reportTime(
  'load, one capture',
  time(10_000, () => load(small)),
);
reportTime('call site', time(10_000, userCallSite));
const record = [1, new Map([['a', new URL('https://example.com/')]])];
reportTime(
  'a record that needs the general encoder',
  time(10_000, () => recordCodec.serialize(record)),
);

const LARGE = {
  '1,000,000 numbers': Array.from({ length: 1e6 }, (_, i) => i / 3),
  '100,000 objects': Array.from({ length: 1e5 }, (_, id) => ({ id, name: `user ${id}`, active: id % 2 === 0 })),
  '100,000 nested objects': Array.from({ length: 1e5 }, (_, id) => ({ id, tags: ['a', `${id}`], at: { x: id } })),
  'a Map of 100,000 strings': new Map(Array.from({ length: 1e5 }, (_, id) => [`key ${id}`, id])),
};
for (const [what, data] of Object.entries(LARGE)) {
  report(`ship ${what}`, `${(time(1, () => ship(data)) / time(1, () => serialize(data))).toFixed(1)}x v8.serialize`);
}
