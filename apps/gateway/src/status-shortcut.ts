import type { IncomingMessage, RequestListener } from 'node:http';
import { isFinalState, type HttpGuard } from '@firesteel/rpc';
import type { Caller, RunningMaster } from '@firesteel/standalone';
import { isForwarded } from './spark/with-forwarding.ts';
import { statusResponse } from './status.ts';

const STATUS_PATH = '/v1/submissions/status/';
const PLAIN_STATUS_PATH = new RegExp(`^${STATUS_PATH}[\\w-]+$`);
/** As many as a master retains by default. */
const MAX_REMEMBERED = 200_000;

/** Gives the JSON of a status. */
type Answer = (submissionId: string) => string;

/** Remembers the answers about ended submissions, apart for each caller and each name of the gateway. */
class Answers {
  readonly #master: RunningMaster;
  readonly #endedByViewer = new Map<string, Map<string, string>>();
  #remembered = 0;
  #forgottenCount = 0;

  constructor(master: RunningMaster) {
    this.#master = master;
  }

  /** Holds for this turn of the event loop only. */
  for(caller: Caller, origin: string): Answer {
    const submissions = this.#master.submissions(caller);
    if (this.#remembered >= MAX_REMEMBERED || this.#forgottenCount !== this.#master.forgottenCount()) {
      this.#endedByViewer.clear();
      this.#remembered = 0;
      this.#forgottenCount = this.#master.forgottenCount();
    }
    const viewer = `${caller.role} ${caller.name} ${origin}`;
    const ended = this.#endedByViewer.get(viewer);
    return (submissionId) => {
      const known = ended?.get(submissionId);
      if (known !== undefined) return known;
      const status = submissions.status(submissionId);
      const text = JSON.stringify(statusResponse(submissionId, status, origin));
      if (status && isFinalState(status.driverState) && !isForwarded(submissionId)) {
        this.#endedByViewer.getOrInsertComputed(viewer, () => new Map()).set(status.submissionId, text);
        this.#remembered++;
      }
      return text;
    };
  }
}

/**
 * Answers the plain status requests with which Spark's clients poll, without a `Request` and a `Response`. Any other
 * request, and any refusal or failure, is left to `app`.
 *
 * Those that arrive in one turn of the event loop are answered together. That checks equal credentials once, and wakes
 * a client or a proxy once, which costs more than an answer does.
 */
export function withStatusShortcut(
  app: RequestListener,
  master: RunningMaster,
  guard: HttpGuard<Caller>,
): RequestListener {
  const answers = new Answers(master);
  const waiting: Parameters<RequestListener>[] = [];

  function admit({ headers, socket }: IncomingMessage): Answer | undefined {
    const url = `${'encrypted' in socket ? 'https' : 'http'}://${headers.host}`;
    // Without a query, the guard reads only these.
    const admission = guard.check({ url, headers: { get: (name: string) => headers[name] ?? null } } as Request);
    return admission.kind === 'admitted' ? answers.for(admission.caller, url) : undefined;
  }

  function bodiesForWaiting(): (string | undefined)[] {
    const answerByHeaders = new Map<string, Answer | undefined>();
    return waiting.map(([request]) => {
      try {
        const answer = answerByHeaders.getOrInsertComputed(request.rawHeaders.join('\n'), () => admit(request));
        return answer?.(request.url!.slice(STATUS_PATH.length));
      } catch {
        return undefined;
      }
    });
  }

  function answerWaiting(): void {
    const bodies = bodiesForWaiting();
    waiting.splice(0).forEach(([request, response], index) => {
      const body = bodies[index];
      if (body === undefined) return app(request, response);
      const headers = ['content-type', 'application/json', 'content-length', `${Buffer.byteLength(body)}`];
      response.writeHead(200, headers).end(body);
    });
  }

  return (request, response) => {
    if (request.method !== 'GET' || !PLAIN_STATUS_PATH.test(request.url!)) app(request, response);
    else if (waiting.push([request, response]) === 1) setImmediate(answerWaiting);
  };
}
