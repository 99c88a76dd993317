import type { DriverState, Submission } from '@firesteel/sdk';
import { parse } from '@firesteel/config';
import { DRIVER_STATES } from '@firesteel/rpc';
import { valueOf } from '../command.ts';
import { formatTime, printJson, printTable } from '../output.ts';
import { parseAndConnect, remoteCommand } from '../remote/connect.ts';

const PAGE_SIZE = 1000;

export async function run(args: string[]): Promise<void> {
  const states = (text: string): DriverState[] => parse.list(text).map(parse.oneOf(...DRIVER_STATES));
  const parser = remoteCommand('list', 'Lists submissions, newest first.')
    .option('--state <list>', 'only these states, such as SUBMITTED,RUNNING', valueOf(states))
    .option('--owner <name>', "only this token's")
    .option('--name <name>', 'only applications of this name')
    .option('--limit <count>', 'the most to show', valueOf(parse.integer(1)), 50);
  await using remote = await parseAndConnect(parser, args);
  const { state, owner, name, limit } = parser.opts<{
    state?: DriverState[];
    owner?: string;
    name?: string;
    limit: number;
  }>();

  const found: Submission[] = [];
  let cursor: string | undefined;
  do {
    const page = await remote.client.list({
      state,
      owner,
      name,
      cursor,
      limit: Math.min(limit - found.length, PAGE_SIZE),
    });
    found.push(...page.submissions);
    cursor = page.nextCursor;
  } while (cursor !== undefined && found.length < limit);

  if (remote.json) return printJson(found);
  if (found.length === 0) return console.error('There are no submissions.');
  const cells = ({ submissionId, driverState, exitCode, owner, submittedAt, name }: Submission): string[] =>
    [submissionId, driverState, exitCode, owner, formatTime(submittedAt), name].map((value) => `${value ?? ''}`);
  printTable([['ID', 'STATE', 'EXIT', 'OWNER', 'SUBMITTED', 'NAME'], ...found.map(cells)]);
  if (cursor !== undefined) console.error('Raise --limit to see older ones.');
}
