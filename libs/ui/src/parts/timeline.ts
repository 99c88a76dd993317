import type { Html } from '../ui-tree.ts';
import { count, duration } from './format.ts';
import { html, sentenceCase, toneOf, type Content } from './markup.ts';

const MAX_ROWS = 40;
const MAX_LANES = 16;
// Spans too short to see are drawn as one, so that the page's size does not grow with the number of tasks.
const MAX_BARS = 1500;
const MAX_BARS_IN_LANE = 400;
const MIN_LABELLED_SHARE = 0.08;

export interface Span<T> {
  item: T;
  start: number;
  end: number;
  status: string;
}

export interface TimelineRow<T> {
  label: string;
  spans: Span<T>[];
}

type Bar<T> = Span<T> & { merged: number };

/** Spans that overlap go to different lanes, as tasks go to slots. */
function lanesOf<T>(spans: Span<T>[]): Span<T>[][] {
  const lanes: Span<T>[][] = [];
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    let lane = lanes.find((earlier) => earlier[earlier.length - 1].end <= span.start);
    if (!lane && lanes.length < MAX_LANES) lanes.push((lane = []));
    lane ??= lanes.reduce((a, b) => (a.at(-1)!.end <= b.at(-1)!.end ? a : b));
    lane.push(span);
  }
  return lanes;
}

function barsOf<T>(lane: Span<T>[], grain: number): Bar<T>[] {
  const bars: Bar<T>[] = [];
  const lastByStatus = new Map<string, Bar<T>>();
  for (const span of lane) {
    const last = lastByStatus.get(span.status);
    if (last && span.start - last.start < grain && span.end - span.start < grain) {
      last.end = Math.max(last.end, span.end);
      last.merged++;
    } else {
      bars.push({ ...span, merged: 1 });
      lastByStatus.set(span.status, bars.at(-1)!);
    }
  }
  return bars;
}

export function timeline<T>(
  rows: TimelineRow<T>[],
  noun: string,
  describe: (item: T) => { title: string; href?: string },
): Content {
  let [from, to] = [Infinity, -Infinity];
  for (const { spans } of rows) {
    for (const { start, end } of spans) {
      from = Math.min(from, start);
      to = Math.max(to, end);
    }
  }
  if (from === Infinity) return false;
  const length = Math.max(to - from, 1);
  const shown = rows.slice(0, MAX_ROWS).map(({ label, spans }) => ({ label, lanes: lanesOf(spans) }));
  const laneCount = shown.reduce((total, { lanes }) => total + lanes.length, 0);
  const grain = length / Math.min(MAX_BARS_IN_LANE, MAX_BARS / laneCount);
  const share = (time: number): string => ((time / length) * 100).toFixed(2);
  const statuses = new Set<string>();

  const bar = ({ item, start, end, status, merged }: Bar<T>): Html => {
    statuses.add(status);
    const { title, href } = merged > 1 ? { title: `${count(merged)} ${noun}`, href: undefined } : describe(item);
    const style = `left:${share(start - from)}%;width:${share(end - start)}%`;
    const hint = `${title}: ${duration(end - start)}, ${status.toLowerCase()}`;
    return href
      ? html`<a class="${toneOf(status)}" style="${style}" title="${hint}" href="${href}" tabindex="-1"
          >${end - start > length * MIN_LABELLED_SHARE && title}</a
        >`
      : html`<i class="${toneOf(status)}" style="${style}" title="${hint}"></i>`;
  };
  const body = shown.map(
    ({ label, lanes }) =>
      html`<span>${label}</span>
        <div>${lanes.map((lane) => html`<div class="lane">${barsOf(lane, grain).map(bar)}</div>`)}</div>`,
  );
  return html`<figure class="card timeline" aria-label="Timeline of ${noun}">
    ${body}<span></span>
    <div class="axis">${[0, 0.25, 0.5, 0.75, 1].map((part) => html`<span>${duration(part * length)}</span>`)}</div>
    <figcaption>
      ${[...statuses].map((status) => html`<span class="key ${toneOf(status)}">${sentenceCase(status)}</span>`)}
      ${rows.length > MAX_ROWS && `The first ${MAX_ROWS} of ${count(rows.length)} rows`}
    </figcaption>
  </figure>`;
}
