// Feeds one decoder damaged input: node run.ts MODULE TARGET CASES [FIRST_SEED]
// A target gives the decoder's refusal, or nothing if the input passed. It throws if the decoder misbehaved.
import { seeded } from './mutate.ts';

const [module, name, cases, firstSeed = '1'] = process.argv.slice(2);
const target = (await import(`./${module}.ts`))[name];
const startMiB = process.memoryUsage.rss() / 2 ** 20;

let refused = 0;
for (let seed = Number(firstSeed); seed < Number(firstSeed) + Number(cases); seed++) {
  try {
    if ((await target(seeded(seed))) !== undefined) refused++;
  } catch (cause) {
    throw new Error(`The case with seed ${seed} failed`, { cause });
  }
}
console.log(JSON.stringify({ refused, grownMiB: Math.round(process.resourceUsage().maxRSS / 1024 - startMiB) }));
process.exit();
