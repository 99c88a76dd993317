import { showStatus } from '../remote/actions.ts';
import { parseAndConnect, remoteCommand } from '../remote/connect.ts';

export async function run(args: string[]): Promise<void> {
  const parser = remoteCommand('status', "Shows a submission's state.").argument('<id>');
  await using remote = await parseAndConnect(parser, args);
  await showStatus(remote, parser.args[0]);
}
