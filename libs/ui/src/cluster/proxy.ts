// A driver runs its submitter's code, so nothing that it sends is trusted, although it appears on the gateway's origin.
import { CLUSTER_HEADER } from '../application-ui.ts';
import { messageOf, refuse } from '../http.ts';
import type { UiFetch } from './cluster-view.ts';

const MAX_BODY_BYTES = 1024 * 1024;
const REQUEST_HEADERS = ['accept', 'content-type'];
const RESPONSE_HEADERS = ['content-type', 'content-disposition'];
const TIMEOUT_MS = 60_000;

function pick(headers: Headers, names: string[]): Record<string, string> {
  return Object.fromEntries(names.filter((name) => headers.has(name)).map((name) => [name, headers.get(name)!]));
}

/**
 * The one script that may run is the gateway's own, and requests may go only to this application's UI. So a page
 * cannot use the viewer's cookie on anything else.
 */
function confinement(base: URL): string {
  // A policy cannot name an IPv6 address, and these characters would end a source.
  const own = /[[;,\s]/.test(base.href) ? undefined : base.host + base.pathname;
  const scripts = own ? `${own}static/ui.js` : "'none'";
  const requests = own ?? "'none'";
  return [
    `default-src 'none'; script-src ${scripts}; connect-src ${requests}; form-action ${requests}`,
    `style-src ${own ?? "'self'"} 'unsafe-inline'; img-src ${own ?? ''} data:; base-uri 'none'; frame-ancestors 'none'`,
  ].join('; ');
}

async function bodyOf(request: Request): Promise<Uint8Array | undefined> {
  if (!request.body) return undefined;
  if (!(Number(request.headers.get('content-length') ?? NaN) <= MAX_BODY_BYTES)) {
    refuse(413, "A request to an application's UI needs a Content-Length of at most 1 MiB");
  }
  return request.bytes();
}

/** Passes on a request for `path` of a running application's UI, without the viewer's credentials. */
export async function proxy(request: Request, path: string, fetchUi: UiFetch): Promise<Response> {
  const url = new URL(request.url);
  const base = new URL(url.pathname.slice(0, url.pathname.length - path.length + 1), url);
  const forwarded = {
    method: request.method,
    path: path.replace(/^\/+/, '/') + url.search,
    headers: { ...pick(request.headers, REQUEST_HEADERS), [CLUSTER_HEADER]: 'true' },
    body: await bodyOf(request),
  };
  const answer = await fetchUi(forwarded, AbortSignal.any([request.signal, AbortSignal.timeout(TIMEOUT_MS)])).catch(
    (error: unknown) => refuse(502, `The application's UI does not answer: ${messageOf(error)}`),
  );
  const headers = { ...pick(answer.headers, RESPONSE_HEADERS), 'content-security-policy': confinement(base) };
  const location = answer.headers.get('location');
  if (answer.status < 300 || answer.status >= 400) return new Response(answer.body, { status: answer.status, headers });

  await answer.body?.cancel();
  // Browsers drop a policy's paths after a redirect, and a 307 would repeat a POST.
  if (location === null || !URL.parse(location, url)?.href.startsWith(base.href)) {
    refuse(502, "The application's UI redirected to a place outside it");
  }
  return new Response(null, { status: 303, headers: { ...headers, location } });
}
