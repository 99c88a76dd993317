import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../testing/processes.ts';

const prose = (path: string) => readFileSync(path, 'utf8').replaceAll(/^```[^]*?^```/gm, '');
const anchorOf = (heading: string) =>
  heading
    .toLowerCase()
    .replaceAll(/[^\w -]/g, '')
    .replaceAll(' ', '-');

test.for(globSync(['*.md', 'docs/*.md'], { cwd: ROOT }))('the links of %s lead somewhere', (name) => {
  const page = join(ROOT, name);
  const broken = [...prose(page).matchAll(/\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]+))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(target)) return true;
    return (
      anchor &&
      !prose(target)
        .matchAll(/^#+ (.*)$/gm)
        .some(([, heading]) => anchorOf(heading) === anchor)
    );
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
