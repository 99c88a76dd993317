import type { Attempt } from '../api/application-data.ts';
import { API_PATH, answerApi, type ApplicationSource } from '../api/routes.ts';
import { answerApplication } from '../application-ui.ts';
import { refuse } from '../http.ts';
import { answerSite, type Site } from '../parts/layout.ts';
import { duration, moment } from '../parts/format.ts';
import { badge, empty, heading, html } from '../parts/markup.ts';
import { table, type Column } from '../parts/table.ts';
import type { Html } from '../ui-tree.ts';
import type { History, ListedLog } from './history.ts';

/** Of several logs of one attempt, the first stands for it. */
function distinct(logs: ListedLog[]): ListedLog[] {
  const named = logs.filter(({ application }) => application);
  const copies = Map.groupBy(named, ({ application }) => JSON.stringify([application!.id, application!.attemptId]));
  return copies
    .values()
    .map(([first]) => first)
    .toArray();
}

function attemptOf({ log, application }: ListedLog): Attempt {
  const { startTime, endTime = startTime } = application!;
  return { ...application!, lastUpdated: Math.floor(log.modifiedTime), duration: endTime - startTime };
}

function stateOf({ damage, application }: ListedLog): string {
  if (damage) return 'DAMAGED';
  return application?.endTime === undefined ? 'INCOMPLETE' : 'FINISHED';
}

function listPage(logs: ListedLog[], folder: string, query: URLSearchParams): Html {
  const search = query.get('search') ?? '';
  const matches = ({ log, application: app }: ListedLog): boolean =>
    [log.name, app?.id, app?.name, app?.user].some((text) => text?.toLowerCase().includes(search.toLowerCase()));
  const standIns = new Set(distinct(logs));
  const nameCell = (listed: ListedLog): Html => {
    const { log, application: app, damage } = listed;
    const id = encodeURIComponent(app && standIns.has(listed) && app.attemptId === undefined ? app.id : log.name);
    return html`${app ? html`<a href="history/${id}/jobs/">${app.name || app.id}</a>` : log.name}
      <small>${app?.id}${app?.attemptId && `, attempt ${app.attemptId}`}</small>
      ${damage && html`<small class="bad">${damage}</small>`}`;
  };
  const columns: Column<ListedLog>[] = [
    {
      title: 'Application',
      value: ({ log, application }) => application?.name ?? log.name,
      cell: nameCell,
      wide: true,
    },
    { title: 'Status', value: stateOf, cell: (listed) => badge(stateOf(listed)) },
    { title: 'Started', value: ({ application }) => application?.startTime, format: moment },
    {
      title: 'Duration',
      value: ({ application: app }) => app?.endTime && app.endTime - app.startTime,
      format: duration,
    },
    { title: 'User', value: ({ application }) => application?.user },
    { title: 'Version', value: ({ application }) => application?.version },
  ];
  const hint = html`No event logs in <code>${folder}</code> yet. Run a job with
    <code>spark.eventLog.enabled=true</code> and this folder as <code>spark.eventLog.dir</code>.`;
  return html`${heading('Applications')}
  ${
    logs.length === 0
      ? empty(hint)
      : html`<form role="search">
            <input type="search" name="search" value="${search}" placeholder="Name, id or user" aria-label="Search" />
            <button>Search</button>
          </form>
          ${table('logs', logs.filter(matches), columns, query, 'No application matches.')}`
  }`;
}

/** The list of a folder's applications at `/`, their UIs under `/history/ID/`, and the monitoring API. */
export function answerHistory(request: Request, path: string, history: History, folder: string): Promise<Response> {
  const source: ApplicationSource = {
    attempts: async () => distinct(await history.list(folder)).map(attemptOf),
    async open(id, attemptId) {
      const listed = await history.find(folder, id, attemptId);
      return listed && history.open(listed);
    },
  };
  const site: Site = { name: 'History', tabs: [] };
  return answerSite(request, path, site, async (query) => {
    if (path.startsWith(`${API_PATH}/`)) return answerApi(request, path, source);
    if (path === '/') return { title: 'Applications', content: listPage(await history.list(folder), folder, query) };
    if (path === '/json') {
      const logs = await history.list(folder);
      return Response.json(
        logs.map((listed) => ({
          log: listed.log.name,
          status: stateOf(listed),
          damage: listed.damage,
          ...listed.application,
        })),
      );
    }
    const [, id, attemptId, rest] =
      /^\/history\/([^/]+)(?:\/(\d+))?(\/.*|)$/.exec(path) ?? refuse(404, 'There is no such page');
    const application = await source.open(decodeURIComponent(id), attemptId);
    const up = { title: 'History', href: attemptId ? '../../../' : '../../' };
    return answerApplication(request, rest, application ?? refuse(404, `no such app: ${decodeURIComponent(id)}`), up);
  });
}
