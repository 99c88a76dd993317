import { VERSION } from '@firesteel/config';
import { CommandError, EXIT, reportFailure } from './failure.ts';

interface CommandModule {
  run(args: string[]): Promise<void>;
}

// A command loads only its own file, since `submit` is part of every job's start-up time.
const COMMANDS = new Map<string, [summary: string, load: () => Promise<CommandModule>]>([
  ['submit', ['Run a job here, or send it to a gateway', () => import('./commands/submit.ts')]],
  ['shell', ['Open a REPL with `sc`', () => import('./commands/shell.ts')]],
  ['status', ["Show a submission's state", () => import('./commands/status.ts')]],
  ['logs', ["Print or follow a driver's output", () => import('./commands/logs.ts')]],
  ['wait', ['Wait for a submission, and exit with its code', () => import('./commands/wait.ts')]],
  ['kill', ['End a submission', () => import('./commands/kill.ts')]],
  ['list', ['List submissions', () => import('./commands/list.ts')]],
  ['gateway', ['Serve the REST gateway, the master and the cluster page', () => import('./commands/gateway.ts')]],
  ['worker', ['Join a cluster', () => import('./commands/worker.ts')]],
  ['executor', ['Run one executor; cluster managers call this', () => import('./commands/executor.ts')]],
  ['token', ['Create, list and revoke tokens', () => import('./commands/token.ts')]],
  ['history', ['Serve event logs', () => import('./commands/history.ts')]],
]);

const USAGE = [
  'Usage: firesteel COMMAND [options]\n',
  ...COMMANDS.entries().map(([name, [summary]]) => `  ${name.padEnd(9)}${summary}`),
  '\n`firesteel COMMAND --help` lists the options of a command.',
].join('\n');

async function main([name, ...args]: string[]): Promise<void> {
  if (name === undefined) throw new CommandError(USAGE, EXIT.noArguments);
  if (name === '--version') return console.log(VERSION);
  if (name === 'help' && args.length > 0) return main([args[0], '--help']);
  if (['--help', '-h', 'help'].includes(name)) return console.log(USAGE);
  const [, load] = COMMANDS.get(name) ?? [];
  if (!load) throw new CommandError(`There is no command ${JSON.stringify(name)}.\n\n${USAGE}`);
  await (await load()).run(args);
}

await main(process.argv.slice(2)).catch(reportFailure);
