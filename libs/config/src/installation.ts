import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import manifest from '../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

/** The folder for state that outlives a process. */
export function firesteelHome(env: NodeJS.ProcessEnv = process.env): string {
  return resolve(env.FIRESTEEL_HOME || join(homedir(), '.firesteel'));
}
