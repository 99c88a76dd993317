import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { splitLines, toTextLine } from '@firesteel/storage';
import { runningTask } from '../task-context.ts';
import type { PartitionInfo } from './partition-info.ts';

type Print = (line: string) => void;
export type PrintContext = (print: Print) => void;
export type PrintRecord<T> = (record: T, print: Print) => void;

const WRITE_LENGTH = 16 * 1024;

async function* inputText(
  records: AsyncIterable<unknown>,
  printContext: PrintContext | undefined,
  printRecord: PrintRecord<unknown> = (record, print) => print(toTextLine(record)),
): AsyncGenerator<string> {
  let text = '';
  const print: Print = (line) => (text += `${line}\n`);
  printContext?.(print);
  for await (const record of records) {
    printRecord(record, print);
    if (text.length < WRITE_LENGTH) continue;
    yield text;
    text = '';
  }
  yield text;
}

/** `node:readline` would also end a line at U+2028 and U+2029, which text and JSON may hold. */
async function* linesOf(output: Readable): AsyncGenerator<string> {
  let rest = '';
  for await (const text of output.setEncoding('utf8') as AsyncIterable<string>) {
    const end = text.lastIndexOf('\n') + 1;
    if (end > 0) yield* splitLines(rest + text.slice(0, end));
    rest = end > 0 ? text.slice(end) : rest + text;
  }
  yield* splitLines(rest);
}

export function pipe(
  _: PartitionInfo,
  [program, ...args]: string[],
  env: Record<string, string> | undefined,
  printContext: PrintContext | undefined,
  printRecord: PrintRecord<unknown> | undefined,
): (records: AsyncIterable<unknown>) => AsyncGenerator<string> {
  return async function* (records) {
    const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ['pipe', 'pipe', 'inherit'] });
    runningTask()?.completionListeners.push(() => child.kill('SIGKILL'));
    await once(child, 'spawn');
    const closed = once(child, 'close');
    let failure: { error: unknown } | undefined;
    const fed = pipeline(inputText(records, printContext, printRecord), child.stdin).catch((error: unknown) => {
      // A command may stop reading, as `head` does.
      if (['EPIPE', 'ECONNRESET', 'ERR_STREAM_PREMATURE_CLOSE'].includes((error as NodeJS.ErrnoException)?.code ?? ''))
        return;
      failure = { error };
      child.kill('SIGKILL');
    });
    yield* linesOf(child.stdout);
    const [[code, signal]] = await Promise.all([closed, fed]);
    if (failure) throw failure.error;
    if (code !== 0)
      throw new Error(`The command "${[program, ...args].join(' ')}" ended with ${signal ?? `status ${code}`}`);
  };
}
