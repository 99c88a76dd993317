import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempDisposableSync, readFileSync, renameSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { firesteelHome, redactUrls, type Conf } from '@firesteel/config';
import { SubmissionError } from './errors.ts';

/** The folders that hold the packages of `spark.jars` and `spark.jars.packages`. Each set is installed once. */
export async function moduleFolders(conf: Conf, signal?: AbortSignal): Promise<string[]> {
  const paths = conf.get('spark.jars').map((path) => resolve(path));
  for (const path of paths) {
    if (path.endsWith('.jar'))
      throw new SubmissionError('invalid', `${path} is for the JVM. --jars takes package folders and tarballs.`);
    if (!existsSync(path)) throw new SubmissionError('invalid', `--jars: ${path} does not exist.`);
  }
  const packages = conf.get('spark.jars.packages');
  const maven = packages.find((name) => /^[\w.-]+:[\w.-]+:[\w.-]+$/.test(name));
  if (maven) throw new SubmissionError('invalid', `${maven} is a Maven coordinate. --packages takes npm packages.`);

  const { folders = [], tarballs = [] } = Object.groupBy(paths, (path) =>
    statSync(path).isDirectory() ? 'folders' : 'tarballs',
  );
  if (packages.length + tarballs.length === 0) return folders;
  const contents = tarballs.map((path) => hash('sha256', readFileSync(path)));
  const modules = join(
    firesteelHome(),
    'packages',
    hash('sha256', JSON.stringify([packages, contents])),
    'node_modules',
  );
  if (!existsSync(modules)) await install([...packages, ...tarballs], modules, signal);
  return [...folders, modules];
}

async function install(specifiers: string[], modules: string, signal?: AbortSignal): Promise<void> {
  const parent = join(modules, '..');
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  using draft = mkdtempDisposableSync(join(parent, 'draft-'));
  const flags = [
    '--prefix',
    draft.path,
    '--install-links',
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
    '--loglevel=error',
  ];
  try {
    await promisify(execFile)('npm', ['install', ...flags, '--', ...specifiers], { signal });
    renameSync(join(draft.path, 'node_modules'), modules);
  } catch (error) {
    signal?.throwIfAborted();
    // Another submission may have installed the same set meanwhile.
    if (existsSync(modules)) return;
    const { stderr, message } = error as Error & { stderr?: string };
    throw new SubmissionError(
      'invalid',
      redactUrls(`Cannot install ${specifiers.join(', ')}:\n${stderr?.trim() || message}`),
    );
  }
}
