import { existsSync } from 'node:fs';
import { answerApplication, CLUSTER_LINK } from '../application-ui.ts';
import { answerHistory } from '../history/history-ui.ts';
import { History } from '../history/history.ts';
import { messageOf, redirect, redirectToFolder, refuse, requirePost, rootOf } from '../http.ts';
import { answerSite, type Page } from '../parts/layout.ts';
import { assetResponse } from '../static-files.ts';
import { joinPath } from '../ui-tree.ts';
import { overview, submissionDetails, type Snapshot } from './cluster-pages.ts';
import type { ClusterSubmission, ClusterUi, ClusterView } from './cluster-view.ts';
import { proxy } from './proxy.ts';

const LOG_TAIL_BYTES = 64 * 1024;

async function findSubmission(view: ClusterView, id: string): Promise<ClusterSubmission> {
  return (await view.submission(id)) ?? refuse(404, `There is no submission ${id}`);
}

async function snapshotOf(view: ClusterView): Promise<Snapshot> {
  return {
    workers: await view.workers(),
    applications: await view.applications(),
    submissions: await view.submissions(),
  };
}

async function eventLogFolder(view: ClusterView, id: string): Promise<string | undefined> {
  const folder = await view.eventLogFolder(id);
  return folder !== undefined && existsSync(folder) ? folder : undefined;
}

/** The running application of a submission, or else its last one. */
async function application(
  request: Request,
  path: string,
  id: string,
  view: ClusterView,
  history: History,
): Promise<Response> {
  if (path === '') return redirectToFolder(request);
  // The proxy's policy lets this script run, so it must never come from the application.
  if (decodeURIComponent(path).startsWith('/static/ui.')) return assetResponse(path.slice('/static/'.length));
  const fetchUi = await view.liveUi(id);
  if (fetchUi) return proxy(request, path, fetchUi);
  const folder = await eventLogFolder(view, id);
  const logs = folder === undefined ? [] : await history.list(folder);
  const [last] = logs
    .filter((log) => log.application)
    .sort((a, b) => b.application!.startTime - a.application!.startTime);
  if (last) return answerApplication(request, path, await history.open(last), CLUSTER_LINK);
  const { endTime } = await findSubmission(view, id);
  const absence = endTime === undefined ? 'has no SparkContext with a UI at the moment' : 'left no event log';
  return refuse(404, logs[0]?.damage ?? `${id} ${absence}`);
}

async function route(
  request: Request,
  path: string,
  query: URLSearchParams,
  view: ClusterView,
  history: History,
): Promise<Page | Response> {
  const [, kind, encodedId, rest] = /^\/(app|runs)\/([^/]+)(.*)$/.exec(path) ?? [];
  const id = kind ? decodeURIComponent(encodedId) : (query.get('id') ?? '');
  if (kind) await findSubmission(view, id);
  if (kind === 'app') return application(request, rest, id, view, history);
  if (kind === 'runs') {
    return answerHistory(
      request,
      rest,
      history,
      (await eventLogFolder(view, id)) ?? refuse(404, `${id} left no event log`),
    );
  }
  const readLog = (): Promise<string> =>
    view.logTail(id, LOG_TAIL_BYTES).catch((error: unknown) => `The log cannot be read: ${messageOf(error)}`);
  switch (joinPath(path)) {
    case '':
      return {
        title: 'Overview',
        refreshes: true,
        content: overview(await snapshotOf(view), query),
      };
    case 'json':
      return Response.json(await snapshotOf(view));
    case 'submission': {
      const submission = await findSubmission(view, id);
      const hasEventLogs = submission.endTime !== undefined && (await eventLogFolder(view, id)) !== undefined;
      const content = submissionDetails(submission, await readLog(), hasEventLogs, rootOf(path));
      return { title: submission.name, refreshes: submission.endTime === undefined, content };
    }
    case 'submission/json':
      return Response.json({ ...(await findSubmission(view, id)), log: await readLog() });
    case 'submission/kill':
      requirePost(request);
      await view.kill((await findSubmission(view, id)).id);
      return redirect(`${rootOf(path)}submission/?id=${encodeURIComponent(id)}`);
    default:
      return refuse(404, 'There is no such page');
  }
}

export function clusterUi(): ClusterUi {
  const history = new History();
  return (request, path, view) =>
    answerSite(request, path, { name: 'Cluster', tabs: [] }, (query) => route(request, path, query, view, history));
}
