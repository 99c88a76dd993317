import { join } from 'node:path';
import { firesteelHome } from '@firesteel/config';
import { Command, InvalidArgumentError, Option } from 'commander';

/** The parser of one command's arguments. It exits with 1 on a mistake and with 0 after `--help`. */
export function command(name: string): Command {
  return new Command(`firesteel ${name}`).showHelpAfterError('Add --help for the options.');
}

/** Makes an option's parser of one from `parse` in `@firesteel/config`. */
export function valueOf<T>(parser: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return parser(text);
    } catch (error) {
      throw new InvalidArgumentError(`${(error as Error).message.replace(/^e/, 'E')}.`);
    }
  };
}

/** The parser of an option that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function stateFolderOption(): Option {
  return new Option('--state-dir <folder>', "the gateway's submissions, logs and tokens").default(
    join(firesteelHome(), 'gateway'),
  );
}

/** Resolves at the first SIGINT or SIGTERM. A second one ends the process in the usual way. */
export function untilSignal(): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => {
      process.off('SIGINT', stop).off('SIGTERM', stop);
      resolve();
    };
    process.on('SIGINT', stop).on('SIGTERM', stop);
  });
}
