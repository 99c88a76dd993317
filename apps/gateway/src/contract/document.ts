import { VERSION } from '@firesteel/config';
import { OpenAPIHono, type RouteConfig } from '@hono/zod-openapi';
import * as routes from './routes.ts';

/** The gateway's OpenAPI document. `openapi/gateway.json` is a copy of it. */
export function gatewayDocument(): Record<string, unknown> {
  const app = new OpenAPIHono();
  app.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  for (const route of Object.values(routes)) {
    if (typeof route === 'object') app.openAPIRegistry.registerPath(route as RouteConfig);
  }
  const info = {
    title: 'Firesteel gateway',
    version: VERSION,
    description:
      "Apache Spark's REST submission protocol, with additions that Spark's clients ignore. " +
      'Any other path or method gets an `ErrorResponse` with status 400, 405 or 468.',
    license: { name: 'Apache-2.0', identifier: 'Apache-2.0' },
  };
  return { ...app.getOpenAPI31Document({ openapi: '3.1.0', info, security: [{ token: [] }] }) };
}
