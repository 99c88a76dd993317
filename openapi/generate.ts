import { writeFileSync } from 'node:fs';
import { gatewayDocument } from '@firesteel/gateway/contract';
import openapiTypes, { astToString } from 'openapi-typescript';
import { monitoringDocument } from './monitoring.ts';

/** The text of each generated file, by its URL. */
export async function generatedFiles(): Promise<Map<URL, string>> {
  const asJson = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;
  const document = asJson(gatewayDocument());
  const types = astToString(await openapiTypes(document));
  return new Map([
    [new URL('gateway.json', import.meta.url), document],
    [new URL('monitoring.json', import.meta.url), asJson(monitoringDocument())],
    [
      new URL('../libs/client/src/schema.ts', import.meta.url),
      `// Generated from openapi/gateway.json by \`npm run generate -w openapi\`.\n\n${types}`,
    ],
  ]);
}

if (import.meta.main) for (const [url, text] of await generatedFiles()) writeFileSync(url, text);
