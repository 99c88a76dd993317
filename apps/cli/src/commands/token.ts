import { parse } from '@firesteel/config';
import { openTokens, ROLES, type Role, type Tokens } from '@firesteel/standalone';
import type { Command } from 'commander';
import { command, stateFolderOption, valueOf } from '../command.ts';
import { CommandError } from '../failure.ts';
import { formatTime, printJson, printTable } from '../output.ts';

interface Options {
  stateDir: string;
  role: Role;
  json?: true;
}

export async function run(args: string[]): Promise<void> {
  const parser = command('token').description("Manages a gateway's named tokens. Run it on the gateway's machine.");
  const add = (
    usage: string,
    description: string,
    act: (tokens: Tokens, options: Options, name: string) => void,
  ): Command => {
    const subcommand = parser.command(usage).description(description).addOption(stateFolderOption());
    return subcommand.action(async () => {
      const options = subcommand.opts<Options>();
      using tokens = await openTokens(options.stateDir);
      act(tokens, options, subcommand.args[0]);
    });
  };

  add('create <name>', 'print a new token, which is shown only this once', (tokens, { role }, name) =>
    console.log(tokens.create(name, role)),
  ).option('--role <role>', ROLES.join(', '), valueOf(parse.oneOf(...ROLES)), 'submit');

  add('list', 'list the names and roles', (tokens, { json }) => {
    if (json) return printJson(tokens.list());
    const rows = tokens.list().map(({ name, role, createdAt }) => [name, role, formatTime(createdAt)!]);
    printTable([['NAME', 'ROLE', 'CREATED'], ...rows]);
  }).option('--json', 'print JSON');

  add('revoke <name>', 'make a token useless at once', (tokens, _options, name) => {
    if (!tokens.revoke(name)) throw new CommandError(`There is no token named ${name}.`);
  });

  await parser.parseAsync(args, { from: 'user' });
}
