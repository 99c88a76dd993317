import { setTimeout as sleep } from 'node:timers/promises';
import type { Endpoint } from './endpoint.ts';
import { hasCode, isConnectionFailure, SubmissionError } from './errors.ts';
import type { Created, CreateRequest } from './types.ts';

const RETRY_DELAYS_MS = [0, 250, 1000, 3000];

/**
 * Sends a create so that it starts at most one driver. A connection failure leaves here only if no master can have
 * the request, so that the caller may try the next one.
 */
export async function createOnce(
  endpoint: Endpoint,
  request: Required<CreateRequest>,
  idempotencyKey: string,
  signal: AbortSignal,
): Promise<Created> {
  const { isFiresteel } = await endpoint.transport(signal);
  const send = (isRetry: boolean): Promise<Created> =>
    endpoint.call(async (transport, limited) => {
      if (!isRetry || transport.isFiresteel) return transport.create(request, idempotencyKey, limited);
      throw new SubmissionError('wrong-port', `${endpoint.address} is no longer a Firesteel gateway`);
    }, signal);

  let loss: SubmissionError;
  try {
    return await send(false);
  } catch (error) {
    if (!hasCode(error, 'disconnected', 'timeout')) throw error;
    loss = error;
  }
  // Only this master knows the key, and only if it is Firesteel.
  for (const delayMs of isFiresteel ? RETRY_DELAYS_MS : []) {
    await sleep(delayMs, undefined, { signal });
    try {
      return await send(true);
    } catch (error) {
      if (!isConnectionFailure(error)) throw error;
    }
  }
  const advice = isFiresteel
    ? `Repeat the submission with the idempotency key ${idempotencyKey} to find out without running it twice.`
    : "Apache Spark ignores idempotency keys, so look at its master's page before you submit again.";
  throw new SubmissionError('outcome-unknown', `${loss.message}. The driver may have started. ${advice}`, {
    cause: loss,
  });
}
