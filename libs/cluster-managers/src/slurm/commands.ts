import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/**
 * Runs its arguments, which it never interprets, with a temporary folder that goes even if they are killed. The shell
 * puts off a trapped signal until the executor, which gets it too, has ended.
 */
export const EXECUTOR_SCRIPT = `#!/bin/sh
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
trap : HUP INT TERM
TMPDIR=$scratch "$@"
`;

export function environmentWithout(pattern: RegExp): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !pattern.test(name)));
}

/** Runs one of Slurm's commands and returns its output. It rejects with the command's own words. */
export async function slurm(command: string, args: string[], variables: Record<string, string> = {}): Promise<string> {
  // A user's own filters would hide our jobs.
  const env = { ...environmentWithout(/^(SQUEUE|SCANCEL)_/), ...variables };
  try {
    return (await promisify(execFile)(command, args, { env, maxBuffer: 2 ** 26 })).stdout;
  } catch (error) {
    const { code, stderr, message } = error as { code: unknown; stderr?: string; message: string };
    if (code === 'ENOENT')
      throw new Error(`${command} is not on PATH. The master slurm needs a machine of the cluster`);
    throw new Error(stderr?.trim() || message);
  }
}
