import { statSync } from 'node:fs';

/** Exit codes other than 0, 1 and a driver's own. 101 and 255 are spark-submit's. */
export const EXIT = { gatewayLost: 69, missingEntry: 101, detached: 130, killed: 137, noArguments: 255 } as const;

/** Ends a command with a message and an exit code. */
export class CommandError extends Error {
  override name = 'CommandError';
  readonly exitCode: number;

  constructor(message: string, exitCode = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}

/** Prints an error's message without a stack, and ends the process. */
export function reportFailure(error: Error & { exitCode?: number }): never {
  console.error(error.message);
  process.exit(error.exitCode ?? 1);
}

export function requireJobFile(path: string): void {
  const found = statSync(path, { throwIfNoEntry: false });
  if (found?.isFile()) return;
  throw new CommandError(`The job file ${path} ${found ? 'is not a file' : 'does not exist'}.`, EXIT.missingEntry);
}

export function warn(message: string): void {
  console.error(`Warning: ${message}`);
}
