import { inspect } from 'node:util';
import { appRoot, toAppPath } from './app-folder.ts';
import { formatPosition, originalPosition } from './call-site.ts';
import { classOfToken } from './class-tokens.ts';
import { Decoder } from './decoding/decoder.ts';
import { encode } from './encoding/encoder.ts';
import { shippedFiles } from './encoding/functions.ts';
import { AS_RECORD } from './record-codec.ts';

interface Envelope {
  appRoot: string;
  /** Stands in if the error itself cannot be written or read. */
  summary: { name: string; message: string; stack: string };
  bytes?: Uint8Array;
}

/** What a task threw, with its class, fields, cause and stack. A field that cannot travel becomes text. Never throws. */
export function shipError(thrown: unknown): Uint8Array {
  const envelope: Envelope = {
    appRoot: appRoot(),
    summary: { name: 'Error', message: 'The task threw an unreadable value', stack: '' },
  };
  try {
    const { name, message, stack } = Error.isError(thrown)
      ? thrown
      : { name: 'Error', message: inspect(thrown), stack: '' };
    envelope.summary = { name: String(name), message: String(message), stack: String(stack) };
    envelope.bytes = encode(thrown, { ...AS_RECORD, lenient: true }).bytes;
  } catch {
    // The summary has to do.
  }
  return encode(envelope, {}).bytes;
}

/** Rebuilds a task's error, with the frames of shipped code at their places in the user's files. */
export function loadError(bytes: Uint8Array): unknown {
  const envelope = new Decoder(bytes, { classOfToken }).run() as Envelope;
  const mapStack = (stack: string): string =>
    stack.replace(
      /(?<=^\s+at (?:.*? \(|async )?)((?:\/|\w:\\).*):(\d+):(\d+)(?=\)?$)/gm,
      (place, taskFile: string, line, column) => {
        const file = shippedFiles.get(toAppPath(taskFile, envelope.appRoot));
        return file === undefined
          ? place
          : formatPosition(originalPosition({ file: file || 'eval', line: Number(line), column: Number(column) }));
      },
    );
  try {
    if (envelope.bytes) return new Decoder(envelope.bytes, { classOfToken, mapStack, asData: true }).run();
  } catch {
    // Its class may be of a package that only the executor has.
  }
  const { name, message, stack } = envelope.summary;
  return Object.assign(new Error(message), { name, stack: mapStack(stack) });
}
