import type { Peer } from '@firesteel/rpc';
import type { DriverForExecutor } from '../executor-protocol.ts';

/** Tasks that print faster than the driver does must not fill this process, nor hold up their reports. */
const MOST_UNPRINTED_BYTES = 4 * 1024 * 1024;

/** Passes what tasks print on to the driver. */
export function forwardOutput(
  driver: Peer<DriverForExecutor>,
  executorId: string,
): (stream: 'stdout' | 'stderr', bytes: Buffer) => void {
  let unprintedBytes = 0;
  let isDropping = false;
  const print = (stream: 'stdout' | 'stderr', bytes: Buffer): void => {
    // Each call costs something, however short its text.
    const cost = bytes.length + 512;
    unprintedBytes += cost;
    const printed = (): void => {
      unprintedBytes -= cost;
      isDropping &&= unprintedBytes > 0;
    };
    driver.call('print', { stream, bytes }).then(printed, printed);
  };
  return (stream, bytes) => {
    if (isDropping) return;
    isDropping = unprintedBytes > MOST_UNPRINTED_BYTES;
    if (!isDropping) return print(stream, bytes);
    print(
      'stderr',
      Buffer.from(
        `\nWarning: Tasks print faster than the driver can. The rest is in the log of executor ${executorId}\n`,
      ),
    );
  };
}
