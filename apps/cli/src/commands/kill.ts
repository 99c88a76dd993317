import { kill } from '../remote/actions.ts';
import { parseAndConnect, remoteCommand } from '../remote/connect.ts';

export async function run(args: string[]): Promise<void> {
  const parser = remoteCommand('kill', 'Ends a submission.').argument('<id>');
  await using remote = await parseAndConnect(parser, args);
  await kill(remote, parser.args[0]);
}
