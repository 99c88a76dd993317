import { NotYet, type ExternalManager, type Reports } from './external-manager.ts';
import type { FromKeeper } from './messages.ts';

const RETRY_MS = 3000;

interface Request {
  accepted: boolean;
  /** Why it waits, if the manager has said. */
  reason?: string;
}

/** Hands the driver's requests to a manager one at a time, and tells the driver what is new in its reports. */
export class Requests implements Reports {
  readonly #send: (message: FromKeeper) => void;
  readonly #byExecutorId = new Map<string, Request>();
  #manager: ExternalManager | undefined;
  #queue = Promise.resolve();
  #anyAccepted = false;
  #anyRan = false;
  #sentReason: string | undefined;
  /** Executors held back by a refusal that may pass. Only the first is tried, so that the manager is not flooded. */
  #heldBack: string[] = [];

  constructor(send: (message: FromKeeper) => void) {
    this.#send = send;
  }

  open(manager: ExternalManager): void {
    this.#manager = manager;
  }

  /** Lets the call in progress finish, so that what it allocates is freed too. */
  async close(): Promise<void> {
    const manager = this.#manager;
    this.#manager = undefined;
    await this.#queue;
    await manager?.stop();
  }

  launch(executorId: string): void {
    this.#byExecutorId.set(executorId, { accepted: false });
    this.#ask(executorId);
  }

  kill(executorId: string): void {
    const request = this.#forget(executorId);
    // The executor also ends with its connection, and `stop` frees whatever a failed call leaves.
    this.#enqueue(async (manager) => {
      if (request?.accepted) await manager.kill(executorId).catch(() => {});
    });
  }

  disconnected(_executorId: string): void {
    this.#manager?.lookSoon?.();
  }

  waiting(executorId: string, reason: string | undefined): void {
    const request = this.#byExecutorId.get(executorId);
    if (request) request.reason = reason;
    this.#sendReason();
  }

  stuck(executorId: string, reason: string): void {
    if (this.#anyRan) this.waiting(executorId, reason);
    else this.failed(reason);
  }

  running(executorId: string): void {
    this.#anyRan = true;
    this.waiting(executorId, undefined);
  }

  ended(executorId: string, reason: string, causedByApp: boolean): void {
    if (this.#forget(executorId)) this.#send({ type: 'ended', executorId, reason, causedByApp });
  }

  failed(reason: string): void {
    this.#send({ type: 'failed', reason });
  }

  #enqueue(call: (manager: ExternalManager) => Promise<void>): void {
    this.#queue = this.#queue.then(() => this.#manager && call(this.#manager));
  }

  #ask(executorId: string): void {
    this.#enqueue(async (manager) => {
      const request = this.#byExecutorId.get(executorId);
      if (!request) return;
      if (this.#heldBack.length > 0) return void this.#heldBack.push(executorId);
      try {
        const { reason } = request;
        await manager.launch(executorId);
        request.accepted = this.#anyAccepted = true;
        if (request.reason === reason) this.waiting(executorId, undefined);
      } catch (error) {
        const { message } = error as Error;
        if (error instanceof NotYet) this.#holdBack(executorId, message);
        else if (this.#anyAccepted) this.ended(executorId, message, false);
        else this.failed(message);
      }
    });
  }

  #holdBack(executorId: string, reason: string): void {
    this.waiting(executorId, reason);
    this.#heldBack = [executorId];
    setTimeout(() => this.#heldBack.splice(0).forEach((id) => this.#ask(id)), RETRY_MS);
  }

  #forget(executorId: string): Request | undefined {
    const request = this.#byExecutorId.get(executorId);
    this.#byExecutorId.delete(executorId);
    this.#sendReason();
    return request;
  }

  #sendReason(): void {
    const reason = this.#byExecutorId.values().find((request) => request.reason)?.reason;
    if (reason !== this.#sentReason) this.#send({ type: 'waiting', reason });
    this.#sentReason = reason;
  }
}
