import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ROOT, start } from '../../testing/processes.ts';

const NOBODY = 65_534;

/** A user who is not root, with an empty home and an empty npm cache. Only the registry's address is passed on. */
export class Stranger {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), 'firesteel-install-')));
  readonly #ids = process.getuid!() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  readonly #env = {
    ...Object.fromEntries(
      Object.keys(process.env)
        .filter((name) => /^(npm_|NODE_OPTIONS$|NODE_PATH$|FIRESTEEL_|XDG_|GIT_(DIR|INDEX|WORK))/i.test(name))
        .map((name) => [name, undefined]),
    ),
    PATH: process.env.PATH!.replaceAll(/[^:]*node_modules[^:]*:/g, ''),
    HOME: this.home,
    TMPDIR: this.folder('tmp'),
    npm_config_registry: execFileSync('npm', ['config', 'get', 'registry'], { encoding: 'utf8' }).trim(),
    npm_config_audit: 'false',
    npm_config_prefer_offline: 'true',
    npm_config_update_notifier: 'false',
  };

  /** Makes a folder in the home, with copies of these files of `from`. */
  folder(name: string, from = '', files: string[] = []) {
    const folder = join(this.home, name);
    mkdirSync(folder, { recursive: true });
    for (const file of files) cpSync(join(from, file), join(folder, file));
    if (this.#ids) execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, files.length > 0 ? folder : this.home]);
    return folder;
  }

  start(cwd: string, command: string, ...args: string[]) {
    return start(command, args, { cwd, env: this.#env, ...this.#ids });
  }

  /** Runs a shell line, which must succeed, and gives its output. */
  async run(cwd: string, line: string) {
    const { code, stdout, stderr } = await this.start(cwd, 'sh', '-ec', line).ended;
    expect(code, `${line}\n${stdout}${stderr}`).toBe(0);
    return stdout;
  }

  /** A repository with the files of this checkout as they are now, and nothing that is built or installed. */
  async repository() {
    const listed = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: ROOT });
    const files = String(listed)
      .split('\0')
      .filter((file) => file && existsSync(join(ROOT, file)));
    const folder = this.folder('firesteel', ROOT, files);
    await this.run(folder, 'git init -q; git add -A; git -c user.name=test -c user.email= commit -qm Snapshot');
    return folder;
  }

  remove() {
    rmSync(this.home, { recursive: true, force: true, maxRetries: 3 });
  }
}
