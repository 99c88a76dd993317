// Stages run from left to right, and the operators inside each from top to bottom.
import { Graph, layout } from '@dagrejs/dagre';
import type { RddInfo } from '@firesteel/events';
import type { Stage } from '@firesteel/status-store';
import type { Html } from '../ui-tree.ts';
import { count, plural } from './format.ts';
import { html, sentenceCase, shorten, toneOf, type Content } from './markup.ts';

const MAX_STAGES = 50;
const MAX_RDDS_IN_STAGE = 30;
const NODE = { width: 176, height: 42 };
const PADDING = 12;
const TITLE_HEIGHT = 30;
const MAX_LABEL_LENGTH = 26;

interface Edge {
  v: string;
  w: string;
}

interface Point {
  x: number;
  y: number;
}

/** The RDDs that one call of the user made in one stage. The point is its middle, within the stage's box. */
type Operator = Point & { rdds: RddInfo[] };

export interface DagStage {
  stage: Stage;
  status: string;
  href: string;
}

type Box = DagStage &
  Point & { width: number; height: number; operatorByRddId: Map<number, Operator>; edges: Point[][] };

/** An RDD joins its parent if the same call made both. `rdds` has parents first. */
function groupByCall(rdds: RddInfo[]): RddInfo[][] {
  const callOf = ({ scope, callSite, id }: RddInfo): string | number => scope?.id ?? callSite ?? id;
  const groups: RddInfo[][] = [];
  for (const rdd of rdds) {
    const group = groups.find((made) =>
      made.some((parent) => rdd.parentIds.includes(parent.id) && callOf(parent) === callOf(rdd)),
    );
    if (group) group.push(rdd);
    else groups.push([rdd]);
  }
  return groups;
}

function layOutStage(shown: DagStage): Box {
  const rdds = shown.stage.info.rdds
    .toSorted((a, b) => b.id - a.id)
    .slice(0, MAX_RDDS_IN_STAGE)
    .reverse();
  const groups = groupByCall(rdds);
  const nameByRddId = new Map(groups.flatMap((group, index) => group.map(({ id }) => [id, String(index)] as const)));
  const graph = new Graph().setGraph({ rankdir: 'TB', ranksep: 18, nodesep: 12, marginx: PADDING, marginy: PADDING });
  for (const [index, group] of groups.entries()) graph.setNode(String(index), { ...NODE, rdds: group });
  for (const { id, parentIds } of rdds) {
    for (const parentId of parentIds) {
      const [from, to] = [nameByRddId.get(parentId), nameByRddId.get(id)!];
      if (from !== undefined && from !== to) graph.setEdge(from, to, {});
    }
  }
  if (groups.length > 0) layout(graph);
  const { width = NODE.width, height = 0 } = graph.graph();
  const operatorByRddId = new Map(nameByRddId.entries().map(([id, name]) => [id, graph.node(name) as Operator]));
  const edges = graph.edges().map((edge: Edge) => graph.edge(edge).points as Point[]);
  return { ...shown, x: 0, y: 0, width, height: height + TITLE_HEIGHT, operatorByRddId, edges };
}

function drawOperator({ x, y, rdds }: Operator): Html {
  const { scope, name, callSite = '' } = rdds.at(-1)!;
  const cached = rdds.find(({ storageLevel }) => storageLevel);
  const operator = scope?.name ?? /^(\S+) at /.exec(callSite)?.[1] ?? name;
  const label =
    cached && cached.name !== operator && !cached.name.endsWith('RDD') ? `${operator} · ${cached.name}` : operator;
  const place = callSite.replace(/^.*? at (.*\/)?/, '');
  return html`<g class="operator ${cached && 'cached'}" transform="translate(${x} ${y})">
    <title>${rdds.map((rdd) => `${rdd.name} [${rdd.id}]${rdd.storageLevel ? ', cached' : ''}\n`)}${callSite}</title>
    <rect x="${-NODE.width / 2}" y="${-NODE.height / 2}" width="${NODE.width}" height="${NODE.height}" rx="6" />
    <text y="-3">${shorten(label, MAX_LABEL_LENGTH)}</text>
    <text y="13" class="place">${shorten(place, MAX_LABEL_LENGTH)}</text>
  </g>`;
}

function drawStage({ stage: { info }, status, href, x, y, width, height, operatorByRddId, edges }: Box): Html {
  const hidden = info.rdds.length - MAX_RDDS_IN_STAGE;
  return html`<g class="stage ${toneOf(status)}" transform="translate(${x - width / 2} ${y - height / 2})">
    <rect width="${width}" height="${height}" rx="10" />
    <a href="${href}"><text x="${PADDING}" y="21">Stage ${info.stageId}</text></a>
    <text class="place" x="${width - PADDING}" y="21" text-anchor="end"
      >${status === 'COMPLETE' ? plural(info.numTasks, 'task') : sentenceCase(status)}</text
    >
    ${hidden > 0 && html`<text class="place" x="${PADDING}" y="36">after ${count(hidden)} more RDDs</text>`}
    <g transform="translate(0 ${TITLE_HEIGHT})">
      ${edges.map((points) => html`<polyline points="${points.map((point) => `${point.x},${point.y} `)}" />`)}
      ${[...new Set(operatorByRddId.values())].map(drawOperator)}
    </g>
  </g>`;
}

/** Where a shuffle leaves or enters a stage: at the side of an operator if it is known, else of the box. */
function anchor(box: Box, operator: Operator | undefined, side: 1 | -1): Point {
  if (!operator) return { x: box.x + (side * box.width) / 2, y: box.y };
  const [left, top] = [box.x - box.width / 2, box.y - box.height / 2 + TITLE_HEIGHT];
  return { x: left + operator.x + (side * NODE.width) / 2, y: top + operator.y };
}

function drawShuffle(parent: Box, child: Box, route: Point[]): Html {
  const isInParent = (id: number): boolean => parent.operatorByRddId.has(id) && !child.operatorByRddId.has(id);
  const reader = child.stage.info.rdds.find(({ parentIds }) => parentIds.some(isInParent));
  const from = anchor(parent, reader && parent.operatorByRddId.get(reader.parentIds.find(isInParent)!), 1);
  const to = anchor(child, reader && child.operatorByRddId.get(reader.id), -1);
  // The route's inner points lead around the stages that lie between.
  const points = [from, ...(route.length > 3 ? route.slice(1, -1) : []), to];
  const curves = points.slice(1).map(({ x, y }, index) => {
    const middle = (points[index].x + x) / 2;
    return `C${middle},${points[index].y} ${middle},${y} ${x},${y}`;
  });
  return html`<path class="shuffle" d="M${from.x},${from.y}${curves}" />`;
}

export function dag(stages: DagStage[]): Content {
  if (stages.length === 0) return false;
  const boxes = stages
    .toSorted((a, b) => a.stage.info.stageId - b.stage.info.stageId)
    .slice(-MAX_STAGES)
    .map(layOutStage);
  const graph = new Graph().setGraph({ rankdir: 'LR', ranksep: 56, nodesep: 16, marginx: 2, marginy: 2 });
  for (const box of boxes) graph.setNode(String(box.stage.info.stageId), box);
  for (const { stageId, parentIds } of boxes.map(({ stage }) => stage.info)) {
    for (const parent of parentIds.map(String)) {
      if (graph.hasNode(parent) && parent !== String(stageId)) graph.setEdge(parent, String(stageId), {});
    }
  }
  layout(graph);
  const { width, height } = graph.graph();
  return html`<figure class="card scroll dag" tabindex="0" aria-label="Stages and their operators">
    <svg width="${width}" height="${height}">
      <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5" orient="auto">
        <path d="M0 0 8 4 0 8z" />
      </marker>
      ${boxes.map(drawStage)}
      ${graph.edges().map((edge: Edge) => drawShuffle(graph.node(edge.v), graph.node(edge.w), graph.edge(edge).points))}
    </svg>
    <figcaption>
      ${graph.edgeCount() > 0 && html`<span class="key shuffle">Shuffle</span>`}
      ${boxes.some(({ stage }) => stage.info.rdds.some((rdd) => rdd.storageLevel)) && html`<span class="key good">Cached</span>`}
      ${stages.length > MAX_STAGES && `The last ${MAX_STAGES} of ${count(stages.length)} stages`}
    </figcaption>
  </figure>`;
}
