import { spawn, type ChildProcessWithoutNullStreams, type SpawnOptionsWithoutStdio } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { onTestFinished } from 'vitest';

export const ROOT = resolve(import.meta.dirname, '../../..');

const fromSources = import.meta.resolve('firesteel').endsWith('.ts');
/** The `firesteel` command, as a file for Node to run. */
export const CLI = join(ROOT, fromSources ? 'apps/cli/src/cli.entry.ts' : 'apps/cli/bin/firesteel.js');

export interface Outcome {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

export interface Running {
  child: ChildProcessWithoutNullStreams;
  ended: Promise<Outcome>;
  /** Waits until either stream has printed a match, and rejects if the process ends first. */
  printed(pattern: RegExp): Promise<RegExpExecArray>;
}

/** Starts a program. The caller ends it. */
export function start(command: string, args: string[], options: SpawnOptionsWithoutStdio = {}): Running {
  const child = spawn(command, args, { ...options, env: { ...process.env, ...options.env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
      child.emit('output');
    });
  }
  const ended = once(child, 'close').then(([code, signal]) => ({ code, signal, ...output }));
  async function printed(pattern: RegExp) {
    for (let over = false; ;) {
      const match = pattern.exec(output.stdout) ?? pattern.exec(output.stderr);
      if (match) return match;
      if (over) throw new Error(`${command} ended without printing ${pattern}:\n${output.stdout}${output.stderr}`);
      over = await Promise.race([once(child, 'output').then(() => false), ended.then(() => true)]);
    }
  }
  return { child, ended, printed };
}

/** Runs Node to its end. */
export function node(args: string[], options?: SpawnOptionsWithoutStdio): Promise<Outcome> {
  const { child, ended } = start(process.execPath, args, options);
  child.stdin.end();
  return ended;
}

/** Runs the `firesteel` command to its end. */
export function firesteel(args: string[], options?: SpawnOptionsWithoutStdio): Promise<Outcome> {
  return node([CLI, ...args], options);
}

export function writeFiles(folder: string, files: Record<string, string | Uint8Array>): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** A folder with these files, removed when the current test ends. */
export function temporaryFolder(files: Record<string, string | Uint8Array> = {}): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'firesteel-test-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  writeFiles(folder, files);
  return folder;
}

/** A temporary folder that is a user's project: ES modules, with `firesteel` installed. */
export function userProject(files: Record<string, string | Uint8Array> = {}): string {
  const folder = temporaryFolder({ 'package.json': '{ "type": "module" }', ...files });
  mkdirSync(join(folder, 'node_modules'), { recursive: true });
  symlinkSync(ROOT, join(folder, 'node_modules/firesteel'));
  return folder;
}
