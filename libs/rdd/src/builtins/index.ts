import { folders } from './folders.ts';
import { functions } from './functions.ts';
import { partitions } from './partitions.ts';
import { pipe } from './pipe.ts';
import { sampling } from './sampling.ts';

/** The task side of RDD methods. Each takes the partition and its arguments, and gives what an operator calls. */
export const builtins = { ...folders, ...functions, ...partitions, ...sampling, pipe };

export type BuiltinName = keyof typeof builtins;

type Each<List, Item> = { [Index in keyof List]: Item };

/** One `Item` for each argument after the partition. */
export type BuiltinArguments<Name extends BuiltinName, Item> =
  Parameters<(typeof builtins)[Name]> extends [unknown, ...infer Rest] ? Each<Rest, Item> & unknown[] : [];
