import { printJson } from '../output.ts';
import { printLog } from '../remote/actions.ts';
import { parseAndConnect, remoteCommand } from '../remote/connect.ts';

export async function run(args: string[]): Promise<void> {
  const parser = remoteCommand('logs', "Prints a driver's standard output and error.")
    .argument('<id>')
    .option('-f, --follow', 'go on until the driver has ended');
  await using remote = await parseAndConnect(parser, args);
  const [id] = parser.args;
  const { follow } = parser.opts<{ follow?: true }>();
  if (remote.json) for await (const line of remote.client.logs(id, { follow })) printJson({ line });
  else await printLog(remote.client.logBytes(id, { follow }), process.stdout);
}
