import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLI, firesteel, ROOT, temporaryFolder } from '../../testing/processes.ts';
import { program } from '../../testing/tools.ts';

test.for(['gateway', 'worker'])('systemd accepts the unit of the %s, whose flags the command has', async (name) => {
  const file = `firesteel-${name}.service`;
  const unit = readFileSync(join(ROOT, 'apps/gateway/deploy', file), 'utf8');
  // systemd checks that the program exists, and here it is not installed.
  const folder = temporaryFolder({
    [file]: unit.replace('ExecStart=firesteel', `ExecStart=${process.execPath} ${CLI}`),
  });
  expect(spawnSync(program('systemd-analyze'), ['verify', join(folder, file)], { encoding: 'utf8' })).toMatchObject({
    status: 0,
    stderr: '',
  });

  const { stdout: help } = await firesteel([name, '--help']);
  const flags = /^ExecStart=.*$/m.exec(unit)![0].match(/--[\w-]+/g)!;
  expect(flags.filter((flag) => !help.includes(flag))).toEqual([]);
});
