import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { generatedFiles } from '../../../../openapi/generate.ts';

test("openapi/gateway.json and the client's types are those of the routes", async () => {
  for (const [url, text] of await generatedFiles()) {
    expect(readFileSync(url, 'utf8'), 'Run `npm run generate -w openapi`').toBe(text);
  }
});
