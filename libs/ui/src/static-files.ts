import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { getMimeType } from 'hono/utils/mime';

const ASSETS = new Set(['ui.css', 'ui.js']);

const notFound = (): Response => new Response('no such file', { status: 404 });

/** A file under a folder. Hidden files, such as `.env`, and everything above the folder stay out of reach. */
export async function fileResponse(folder: string, urlPath: string): Promise<Response> {
  try {
    const path = decodeURIComponent(urlPath.endsWith('/') ? `${urlPath}index.html` : urlPath);
    if (path.split(/[/\\]/).some((segment) => segment.startsWith('.'))) return notFound();
    const headers = { 'content-type': getMimeType(path) ?? 'application/octet-stream' };
    return new Response(await readFile(join(folder, path)), { headers });
  } catch {
    return notFound();
  }
}

export const ASSET_FOLDER: string = dirname(createRequire(import.meta.url).resolve('#assets/ui.css'));

export async function assetResponse(name: string): Promise<Response> {
  if (!ASSETS.has(name)) return notFound();
  const response = await fileResponse(ASSET_FOLDER, name);
  response.headers.set('cache-control', 'private, max-age=600');
  return response;
}
