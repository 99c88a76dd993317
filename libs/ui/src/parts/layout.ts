import { messageOf, redirectToFolder, rootOf, secured, statusOf } from '../http.ts';
import { assetResponse } from '../static-files.ts';
import { joinPath } from '../ui-tree.ts';
import { alert, empty, heading, html, type Content } from './markup.ts';

export interface Link {
  title: string;
  /** Relative to the site's root. */
  href: string;
}

/** What all pages under one root share. */
export interface Site {
  name: string;
  tabs: readonly Link[];
  /** The site that this one is a part of. */
  up?: Link;
  /** What is wrong with the log behind it. */
  damage?: string;
}

export interface Page {
  title: string;
  content: Content;
  refreshes?: boolean;
}

const FLAME = 'M9 0c1 4 5 5 5 10a6 6 0 0 1-12 0c0-2 1-3 2-4 0 2 1 3 2 3-1-4 0-7 3-9z';
const ICON = `data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'><path fill='orangered' d='${FLAME}'/></svg>`;

function pageResponse(site: Site, path: string, { title, content, refreshes }: Page, status = 200): Response {
  const root = rootOf(path);
  const tab = ({ title: label, href }: Link): Content =>
    html`<a href="${root}${href}" aria-current="${`${joinPath(path)}/`.startsWith(href) ? 'page' : 'false'}"
      >${label}</a
    >`;
  const page = html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${title} · ${site.name} · Firesteel</title>
        <link rel="icon" href="${ICON}" />
        <link rel="stylesheet" href="${root}static/ui.css" />
        <script type="module" src="${root}static/ui.js"></script>
      </head>
      <body>
        <a class="skip" href="#content">Skip to the content</a>
        <header>
          <a class="brand" href="${root}"
            ><svg viewBox="0 0 16 16" aria-hidden="true"><path d="${FLAME}" /></svg>Firesteel</a
          >
          ${site.up && html`<a class="up" href="${root}${site.up.href}">${site.up.title}</a>`}
          <span class="site"><a href="${root}">${site.name}</a></span>
          <nav aria-label="Tabs">${site.tabs.map(tab)}</nav>
        </header>
        <p id="connection" role="status"></p>
        <main id="content" data-refreshes="${String(refreshes ?? false)}">
          ${alert('This event log is damaged, so the pages may be incomplete.', site.damage)} ${content}
        </main>
      </body>
    </html>`;
  return new Response(String(page as unknown), { status, headers: { 'content-type': 'text/html; charset=utf-8' } });
}

/** Serves a site's assets, frames the pages that `route` gives, and turns what it throws into a page. */
export async function answerSite(
  request: Request,
  path: string,
  site: Site,
  route: (query: URLSearchParams) => Promise<Page | Response>,
): Promise<Response> {
  try {
    if (path === '') return redirectToFolder(request);
    const asset = /^\/static\/(ui\.\w+)$/.exec(path)?.[1];
    const answer = await (asset ? assetResponse(asset) : route(new URL(request.url).searchParams));
    return secured('content' in answer ? pageResponse(site, path, answer) : answer);
  } catch (error) {
    const status = error instanceof URIError ? 400 : statusOf(error);
    if (joinPath(path).split('/').at(-1) === 'json')
      return secured(Response.json({ error: messageOf(error) }, { status }));
    const title = status === 404 ? 'Not found' : 'That did not work';
    const content = [
      heading(title),
      empty(html`${messageOf(error)}<br /><a href="${rootOf(path)}">Back to the start</a>`),
    ];
    return secured(pageResponse(site, path, { title, content }, status));
  }
}
