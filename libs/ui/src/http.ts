import { HTTPException } from 'hono/http-exception';

const CONTENT_SECURITY_POLICY =
  "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; " +
  "form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

export function refuse(status: 400 | 403 | 404 | 405 | 413 | 502, message: string): never {
  throw new HTTPException(status, { message });
}

export function statusOf(error: unknown): number {
  return error instanceof HTTPException ? error.status : 500;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Adds the headers that every answer of a UI has, unless it has chosen its own. */
export function secured(response: Response): Response {
  const headers = new Headers({
    'content-security-policy': CONTENT_SECURITY_POLICY,
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'same-origin',
    'cache-control': 'no-store',
  });
  for (const name of response.headers.keys()) headers.delete(name);
  return new Response(response.body, { status: response.status, headers: [...response.headers, ...headers] });
}

/** Every redirect is relative, so that it holds behind a proxy that adds a prefix. */
export function redirect(location: string): Response {
  return new Response(null, { status: 303, headers: { location } });
}

/** For a root that was asked for without its last slash, from which no relative link would work. */
export function redirectToFolder(request: Request): Response {
  return redirect(`./${new URL(request.url).pathname.split('/').at(-1)}/`);
}

/** The relative way from a path such as `/jobs/job/` to its root. */
export function rootOf(path: string): string {
  return '../'.repeat(Math.max(path.split('/').length - 2, 0)) || './';
}

/** The same request, for a router that is mounted somewhere below the real root. */
export function atPath(request: Request, path: string): Request {
  const url = new URL(request.url);
  url.pathname = path;
  return new Request(url, { method: request.method });
}

export function wholeNumber(query: URLSearchParams, name: string, fallback?: number): number {
  const text = query.get(name);
  if (text === null) return fallback ?? refuse(400, `The parameter "${name}" is missing`);
  return /^\d{1,15}$/.test(text)
    ? Number(text)
    : refuse(400, `Bad value for parameter "${name}": expected a whole number`);
}

export function requirePost(request: Request): void {
  if (request.method !== 'POST') refuse(405, 'This needs a POST request');
}
