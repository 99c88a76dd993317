import type { StatusStore } from '@firesteel/status-store';

/** Markup that the `html` tag made, in which every value is escaped. */
export interface Html {
  readonly isEscaped: true;
}

export interface PageRequest {
  query: URLSearchParams;
  store: StatusStore;
  /** The way from this page to the UI's root, such as `../`. Links that start with it hold under any base path. */
  root: string;
  html: (strings: TemplateStringsArray, ...values: unknown[]) => Html;
}

export interface UiPage<Request = PageRequest> {
  /** Under its tab, or under the root if it has none. The tab's own page has the empty path. */
  path: string;
  /** Whether the browser updates it while the application runs. */
  refreshes?: boolean;
  /** The page's content. A plain string is shown as text. */
  render(request: Request): Html | string | Promise<Html | string>;
  /** What `PATH/json` answers. */
  json?(request: Request): unknown;
}

export interface UiTab<Request = PageRequest> {
  path: string;
  title: string;
  pages: readonly UiPage<Request>[];
}

/** `path` is what follows the handler's own path, and starts with a slash. */
export type UiHandler = (request: Request, path: string) => Response | Promise<Response>;

/** A path without empty segments, such as `jobs/job`. */
export function joinPath(...parts: string[]): string {
  return parts.join('/').split('/').filter(Boolean).join('/');
}

function pathOf(target: string | { path: string }): string {
  const path = typeof target === 'string' ? target : target.path;
  if (typeof path !== 'string' || !/^[\w.~/-]*$/.test(path)) {
    throw new TypeError(`A path in the UI has only letters, digits and "/._~-", unlike ${JSON.stringify(path)}`);
  }
  return joinPath(path);
}

/**
 * What a user has added to an application's UI, and taken from it. Anything attached replaces what had its path.
 *
 * @example
 * sc.ui.attachTab({ path: 'orders', title: 'Orders', pages: [{ path: '', render: ({ html }) => html`<p>${count}</p>` }] });
 */
export class UiTree {
  /** By path. Undefined hides what is built in. */
  readonly tabs = new Map<string, UiTab | undefined>();
  readonly pages = new Map<string, UiPage | undefined>();
  readonly handlers = new Map<string, UiHandler>();

  attachTab(tab: UiTab): void {
    if (typeof tab.title !== 'string' || !Array.isArray(tab.pages)) {
      throw new TypeError('A tab is { path, title, pages: [{ path, render }] }');
    }
    for (const page of tab.pages) pathOf(page);
    this.tabs.set(pathOf(tab), tab);
  }

  /** Takes a tab or its path, such as `storage`. */
  detachTab(tab: UiTab | string): void {
    this.tabs.set(pathOf(tab), undefined);
  }

  attachPage(page: UiPage): void {
    this.pages.set(pathOf(page), page);
  }

  /** Takes a page or its whole path, such as `executors/threadDump`. */
  detachPage(page: UiPage | string): void {
    this.pages.set(pathOf(page), undefined);
  }

  /** Answers every request to `path` and below it, once the request has passed the token rule. */
  attachHandler(path: string, handler: UiHandler): void {
    this.handlers.set(pathOf(path), handler);
  }

  /** Serves the files of a folder. `detachHandler` ends that. */
  attachStaticFolder(path: string, folder: string): void {
    this.attachHandler(path, async (_request, file) => (await import('./static-files.ts')).fileResponse(folder, file));
  }

  detachHandler(path: string): void {
    this.handlers.delete(pathOf(path));
  }
}
