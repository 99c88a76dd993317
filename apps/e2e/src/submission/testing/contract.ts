import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect } from 'vitest';
import document from '../../../../../openapi/gateway.json' with { type: 'json' };

export { document };

const ajv = new Ajv2020({ strict: false }).addSchema(document, 'gateway');

/** Returns the body of a response, having checked its status, type and every field against `openapi/gateway.json`. */
export async function conforming(method: string, response: Response): Promise<any> {
  const path = new URL(response.url).pathname.replace(/(?<=\w)\/$/, '');
  const matches = (template: string) =>
    new RegExp(`^${template.replace(/\/$/, '').replace(/\{\w+\}/, '.+')}$`).test(path);
  const [, item] = Object.entries<any>(document.paths).find(([template]) => matches(template)) ?? [];
  const operation = item?.[method.toLowerCase()];
  const type = response.headers.get('content-type')!.split(';')[0];
  const schema = operation
    ? operation.responses[response.status]?.content[type]?.schema
    : { $ref: '#/components/schemas/ErrorResponse' };
  expect(schema, `${method} ${path} answered ${response.status} as ${type}`).toBeDefined();

  const body = type === 'application/json' ? await response.json() : await response.text();
  const closed = schema.$ref ? { $ref: `gateway${schema.$ref}`, unevaluatedProperties: false } : schema;
  expect(ajv.validate(closed, body), `${method} ${path}: ${ajv.errorsText()}`).toBe(true);
  return body;
}
