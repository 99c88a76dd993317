import { actions } from './actions.ts';
import { context } from './context.ts';
import { create } from './create.ts';
import { files } from './files.ts';
import { javascript } from './javascript.ts';
import { joins } from './joins.ts';
import { narrow } from './narrow.ts';
import { numbers } from './numbers.ts';
import { pairs } from './pairs.ts';
import { partitioners } from './partitioners.ts';
import { sampling } from './sampling.ts';
import { sets } from './sets.ts';
import { sorting } from './sorting.ts';
import { stages } from './stages.ts';
import { storage } from './storage.ts';

export const CASES = Object.entries({
  create,
  narrow,
  sets,
  actions,
  pairs,
  joins,
  sorting,
  partitioners,
  stages,
  sampling,
  numbers,
  storage,
  context,
  files,
  javascript,
}).flatMap(([group, cases]) => cases.map((own) => ({ group, ...own })));
