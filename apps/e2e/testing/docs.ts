import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './processes.ts';

/** The code blocks in one language of a page such as `docs/sdk.md`, each with the heading above it. */
export function docExamples(page: string, language = 'ts'): { heading: string; code: string }[] {
  const examples = [];
  let heading = '';
  for (const [, title, tag, code] of readFileSync(join(ROOT, page), 'utf8').matchAll(
    /^#+ (.*)$|^```(\w*)\n([^]*?)^```$/gm,
  )) {
    if (title !== undefined) heading = title;
    else if (tag === language) examples.push({ heading, code });
  }
  return examples;
}
