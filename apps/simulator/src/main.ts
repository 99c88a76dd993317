import { inspect } from 'node:util';
import { failureWithout, GUARDS } from './guards.ts';
import { measureLocality, measureLoops, measureScale } from './measurements.ts';
import { simulate, simulateMany } from './simulation.ts';

const USAGE = 'Usage: main.ts seeds COUNT [FIRST] | replay SEED | guards | scale | loops | locality';

function wholeNumber(text: string | undefined): number {
  if (!/^\d+$/.test(text ?? '')) throw new Error(USAGE);
  return Number(text);
}

function printTable(rows: Record<string, number | string>[]): void {
  const rounded = (value: number | string): number | string => (typeof value === 'number' ? +value.toFixed(1) : value);
  console.table(
    rows.map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, rounded(value)]))),
  );
}

function run([command, first, second = '0']: string[]): void {
  switch (command) {
    case 'seeds':
      return console.log(simulateMany(wholeNumber(second), wholeNumber(first)));
    case 'replay':
      simulate(wholeNumber(first), (now, message) => {
        if (message.type !== 'listenerEvent')
          console.log(now, inspect(message, { breakLength: Infinity, compact: true }));
      });
      return;
    case 'guards':
      for (const guard of GUARDS) console.log(`${guard.name}\n  ${failureWithout(guard, 5000) ?? 'No seed failed'}`);
      return;
    case 'scale':
      // The first run warms the code up.
      measureScale(10, 1000, 50);
      return printTable([
        measureScale(10, 10_000, 50),
        measureScale(100, 10_000, 50),
        measureScale(1000, 1000, 50),
        measureScale(1000, 10_000, 50),
        measureScale(1000, 100_000, 6),
      ]);
    case 'loops':
      measureLoops([5000]);
      return printTable(measureLoops([1000, 10_000, 30_000]));
    case 'locality':
      return printTable(['0', '1s', '3s'].map(measureLocality));
    default:
      throw new Error(USAGE);
  }
}

try {
  run(process.argv.slice(2));
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
