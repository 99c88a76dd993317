import { awaitEnd } from '../remote/actions.ts';
import { parseAndConnect, remoteCommand } from '../remote/connect.ts';

export async function run(args: string[]): Promise<void> {
  const parser = remoteCommand('wait', "Waits for a submission, and exits with its driver's code.").argument('<id>');
  await using remote = await parseAndConnect(parser, args);
  await awaitEnd(remote, parser.args[0], { withLog: false });
}
