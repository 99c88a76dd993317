import { command } from '../command.ts';

export async function run(args: string[]): Promise<void> {
  command('executor')
    .description('Runs one executor, for the driver that its environment names. Cluster managers call this.')
    .parse(args, { from: 'user' });
  await import(import.meta.resolve('#entry/executor'));
}
