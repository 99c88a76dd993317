import { VERSION } from '@firesteel/config';
import { RpcError, type RpcErrorCode } from '@firesteel/rpc';
import type { Logger } from '@firesteel/standalone';
import type { z } from '@hono/zod-openapi';
import type { Context } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { ErrorCode } from './contract/schemas.ts';

type Code = z.infer<typeof ErrorCode>;

const STATUS_BY_CODE: Record<Code, number> = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  'not-found': 404,
  conflict: 409,
  'too-large': 413,
  'queue-full': 429,
  internal: 500,
  unreachable: 503,
  'disk-full': 507,
};

const isCode = (code: RpcErrorCode): code is Code => code in STATUS_BY_CODE;

/** The fields that every JSON response has. */
export function envelope<const Action>(action: Action): { action: Action; serverSparkVersion: string } {
  return { action, serverSparkVersion: `firesteel-${VERSION}` };
}

export function refuse(code: Code, message: string, init: ResponseInit = {}): Response {
  const text = code === 'invalid' && !init.status ? `Malformed request: ${message}` : message;
  return Response.json(
    { ...envelope('ErrorResponse'), code, message: text },
    {
      status: STATUS_BY_CODE[code],
      headers: code === 'unauthenticated' ? { 'www-authenticate': 'Bearer' } : {},
      ...init,
    },
  );
}

export function refuseIssues({ issues }: z.ZodError): Response {
  const places = issues.slice(0, 5).map(({ path, message }) => `${path.join('.') || 'body'}: ${message}`);
  return refuse('invalid', places.join('; '));
}

export function answerError(error: Error, c: Context, log?: Logger): Response {
  if (error instanceof RpcError && isCode(error.code)) return refuse(error.code, error.message);
  if (error instanceof HTTPException && error.status === 400) return refuse('invalid', error.message);
  if (!c.req.raw.signal.aborted) log?.error({ err: error, path: c.req.path }, 'request failed');
  return refuse('internal', "The request failed. The gateway's log has the cause.");
}

/** Spark's answer to a path that names no operation. */
export function answerUnknownPath(path: string): Response {
  const [version, prefix, action] = path.split('/').filter(Boolean);
  const advice = 'Please submit requests through http://[host]:[port]/v1/submissions/...';
  const missing = (message: string): Response => refuse('invalid', message, { status: 400 });
  if (version === undefined) return missing(`Missing protocol version. ${advice}`);
  if (version === 'v1' && prefix === undefined) return missing(`Missing the /submissions prefix. ${advice}`);
  if (version !== 'v1' || prefix !== 'submissions') {
    const message = `Unknown protocol version '${version}'. ${advice}`;
    return Response.json({ ...envelope('ErrorResponse'), highestProtocolVersion: 'v1', message }, { status: 468 });
  }
  if (['status', 'kill', 'wait', 'logs'].includes(action)) {
    return missing(`Submission ID is missing in ${action} request.`);
  }
  return missing(
    `Missing an action: please specify one of /create, /kill, /killall, /clear, /status, or /readyz. ${advice}`,
  );
}
