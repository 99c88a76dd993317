import type { Profiler, Runtime } from 'node:inspector';
import { basename } from 'node:path';
import type { ApplicationPage, ApplicationRequest } from '../application.ts';
import { refuse, wholeNumber } from '../http.ts';
import { inspector } from '../lookups.ts';
import { sum } from '../measures.ts';
import { duration, percent, plural } from '../parts/format.ts';
import { empty, heading, html, section, withQuery, type Content } from '../parts/markup.ts';
import { table, type Column } from '../parts/table.ts';
import { isUsersFile, placeOf } from './frames.ts';

const DEFAULT_MS = 2000;
const MAX_MS = 30_000;
const MIN_DRAWN_SHARE = 0.003;
const MAX_DRAWN_DEPTH = 100;
const TRUNK_SHARE = 0.99;
const TOP_FUNCTIONS = 15;

interface Call {
  frame: Runtime.CallFrame;
  ownSamples: number;
  samples: number;
  callees: Call[];
}

function callsOf({ nodes, samples = [] }: Profiler.Profile): Call[] {
  const callById = new Map(
    nodes.map(({ id, callFrame }): [number, Call] => [
      id,
      { frame: callFrame, ownSamples: 0, samples: 0, callees: [] },
    ]),
  );
  for (const id of samples) callById.get(id)!.ownSamples++;
  // V8 lists each node before its children.
  for (const { id, children = [] } of nodes.toReversed()) {
    const call = callById.get(id)!;
    call.callees = children.map((child) => callById.get(child)!).sort((a, b) => b.samples - a.samples);
    call.samples = call.ownSamples + sum(call.callees.map((callee) => callee.samples));
  }
  return [...callById.values()];
}

const nameOf = ({ functionName }: Runtime.CallFrame): string => functionName || '(anonymous)';
const lineOf = ({ url, lineNumber }: Runtime.CallFrame): string => url && `${placeOf(url)}:${lineNumber + 1}`;

/** The first call worth drawing. Above it are only the engine's calls, in which nearly all the time lies. */
function belowTrunk(root: Call): Call {
  let call = root;
  const isTrunk = ({ frame, samples }: Call): boolean =>
    !isUsersFile(frame.url) && samples >= root.samples * TRUNK_SHARE;
  while (call.callees.length > 0 && isTrunk(call.callees[0])) call = call.callees[0];
  return call;
}

function drawCall({ frame, samples, callees }: Call, parentSamples: number, total: number, depth: number): Content {
  if (samples < total * MIN_DRAWN_SHARE || depth > MAX_DRAWN_DEPTH) return false;
  return html`<div style="width:${((samples / parentSamples) * 100).toFixed(2)}%">
    <button
      class="${isUsersFile(frame.url) && 'own'}"
      title="${nameOf(frame)} ${lineOf(frame)}: ${percent(samples / total)}"
    >
      ${nameOf(frame)} <span>${basename(lineOf(frame))}</span>
    </button>
    <div>${callees.map((callee) => drawCall(callee, samples, total, depth + 1))}</div>
  </div>`;
}

function hottestFunctions(calls: Call[], total: number): Content {
  const functions = Map.groupBy(calls, ({ frame }) => `${nameOf(frame)} ${lineOf(frame)}:${frame.columnNumber}`)
    .values()
    .map((group) => ({ frame: group[0].frame, share: sum(group.map(({ ownSamples }) => ownSamples)) / total }))
    .filter(({ share }) => share > 0)
    .toArray()
    .sort((a, b) => b.share - a.share);
  // Sorting by a link would record again, so these columns have cells only.
  const columns: Column<(typeof functions)[number]>[] = [
    { title: 'Own time', cell: ({ share }) => percent(share) },
    { title: 'Function', cell: ({ frame }) => nameOf(frame) },
    { title: 'Place', cell: ({ frame }) => lineOf(frame), wide: true },
  ];
  return section(
    'Where the time went',
    table('functions', functions.slice(0, TOP_FUNCTIONS), columns, new URLSearchParams()),
  );
}

function record(request: ApplicationRequest): Promise<Profiler.Profile> {
  const milliseconds = wholeNumber(request.query, 'milliseconds', DEFAULT_MS);
  if (milliseconds > MAX_MS) refuse(400, `A recording lasts at most ${MAX_MS} milliseconds`);
  return inspector(request).profileTask(wholeNumber(request.query, 'taskId'), milliseconds);
}

export const flameGraphPage: ApplicationPage = {
  path: 'stage/flameGraph',
  json: record,
  async render(request) {
    const { query, root } = request;
    const profile = await record(request);
    const calls = callsOf(profile);
    const total = calls[0]?.samples ?? 0;
    const top = total > 0 && belowTrunk(calls[0]);
    const taskId = wholeNumber(query, 'taskId');
    return html`${heading(
        html`Flame graph <span>of task ${taskId}</span>`,
        html`<a class="button" href="${withQuery(query, { milliseconds: '10000' })}">Record 10 s</a>
          <a
            class="button"
            href="${root}stages/stage/flameGraph/json${withQuery(query, {})}"
            download="task-${taskId}.cpuprofile"
            >Record a .cpuprofile</a
          >`,
      )}
      <p class="note">
        ${plural(total, 'sample')} in ${duration((profile.endTime - profile.startTime) / 1000)}. Callers are above what
        they call, a wider box took more time, and your own code is marked. Select a box to zoom.
      </p>
      ${
        !top
          ? empty('The task ended before a sample was taken.')
          : [
              html`<div class="card flame">${drawCall(top, top.samples, total, 0)}</div>`,
              hottestFunctions(calls, total),
            ]
      }`;
  },
};
