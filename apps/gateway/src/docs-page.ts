import { readFile } from 'node:fs/promises';

const asset = (name: string): Promise<string> => readFile(new URL(import.meta.resolve(`#assets/${name}`)), 'utf8');

/** Swagger UI over `/openapi.json`, as one page that holds its script and style. */
export async function docsPage(): Promise<string> {
  const [script, style] = await Promise.all([asset('swagger-ui-bundle.js'), asset('swagger-ui.css')]);
  return `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Firesteel gateway API</title><link rel="icon" href="data:,"><style>${style}</style>
<main id="api"></main>
<script src="data:text/javascript;base64,${Buffer.from(script).toString('base64')}"></script>
<script>SwaggerUIBundle({ url: 'openapi.json', dom_id: '#api', validatorUrl: null });</script>
</html>`;
}
