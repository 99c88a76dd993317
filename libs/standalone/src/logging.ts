import type { Logger } from './api.ts';

export const SILENT: Logger = { info() {}, warn() {}, error() {} };

/** Writes one JSON object a line to standard error. */
export async function jsonLogger(): Promise<Logger> {
  const { default: pino } = await import('pino');
  const stream = pino.destination({ fd: 2, sync: true, maxLength: 1024 * 1024 });
  // A log that cannot be written, to a full disk say, must not take the cluster down.
  stream.on('error', () => {});
  return pino<never>(
    { timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    stream,
  );
}
