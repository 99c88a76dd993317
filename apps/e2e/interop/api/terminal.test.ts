import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, start, userProject, writeFiles } from '../../testing/processes.ts';
import { program } from '../../testing/tools.ts';

/** Runs a command line on a real terminal. */
function onTerminal(line: string, cwd: string) {
  const env = { TERM: 'xterm', FIRESTEEL_HOME: cwd, NODE: process.execPath, CLI, NO_COLOR: '1' };
  const running = start(program('script'), ['-qec', `stty cols 120 rows 40; ${line}`, '/dev/null'], { cwd, env });
  onTestFinished(() => void running.child.kill());
  return running;
}

test('a long job draws a bar, and its standard output stays clean', async () => {
  const cwd = userProject({
    'job.ts': `import { existsSync } from 'node:fs';
      import { setTimeout as sleep } from 'node:timers/promises';
      import { SparkContext } from 'firesteel';
      await using sc = await SparkContext.create({ master: 'local[1]' });
      const waiting = sc.range(0, 2, 1, 2).mapAsync(async (n) => { while (n && !existsSync('go')) await sleep(20); });
      console.log(await waiting.count());`,
  });
  const job = onTerminal('"$NODE" job.ts > out', cwd);
  await job.printed(/Stage 0 ━+╌+ 1\/2, 1 running · count at job.ts:6/);
  writeFiles(cwd, { go: '' });
  expect((await job.ended).code).toBe(0);
  expect(readFileSync(join(cwd, 'out'), 'utf8')).toBe('2\n');
});

test('the shell prompts, reports a failure, cancels a job at Ctrl-C and leaves at Ctrl-D', async () => {
  const cwd = userProject();
  const shell = onTerminal('exec "$NODE" "$CLI" shell --master "local[1]"', cwd);
  const type = (keys: string, answer: RegExp) => (shell.child.stdin.write(keys), shell.printed(answer));
  await shell.printed(/firesteel> /);
  await type('const numbers = sc.range(0, 10)\r', /undefined/);
  await type('numbers\r', /RDD\[0\] at range/);
  await type('await numbers.map((n: number) => JSON.parse("{" + n)).count()\r', /JobError[^]*SyntaxError/);
  await type('await numbers.foreach(() => { for (;;); })\r', /1 running · foreach/);
  await type('\x03', /interrupted/);
  await type('"sum " + await numbers.sum()\r', /sum 45/);
  shell.child.stdin.write('\x04');
  expect((await shell.ended).code).toBe(0);
  expect(readFileSync(join(cwd, 'shell-history'), 'utf8')).toContain('sc.range(0, 10)');
});
