/** V8's serializer keeps shared references, but loses classes, and reads objects three times as slowly as rows do. */
import { encodeRecords, portableCodec, type RecordCodec } from '@firesteel/records';
import { reachedFrom, type GraphNode, type Link } from '../graph.ts';
import type { PlainData } from './plain-data.ts';

export const MANY_VALUES = 1000;

function asRows(value: unknown, prototypes: ReadonlyMap<object, Link>): GraphNode | undefined {
  const used: Link[] = [];
  const codec: RecordCodec = {
    ...portableCodec,
    classToken: (prototype) => (prototypes.has(prototype) ? `${used.push(prototypes.get(prototype)) - 1}` : undefined),
    serialize() {
      throw new Error('Rows cannot hold this');
    },
  };
  try {
    return { kind: 'rows', bytes: encodeRecords([value], codec), prototypes: used };
  } catch {
    return undefined;
  }
}

/**
 * Replaces the nodes of large data. `prototypes` are those of the instances that passed for plain data, which only rows
 * can carry. Returns false if some of them cannot go as rows.
 */
export function writeLargeDataAsRows(
  nodes: GraphNode[],
  data: PlainData,
  prototypes: ReadonlyMap<object, Link>,
): boolean {
  if (!data.isForest) return prototypes.size === 0;
  const wanted = nodes.flatMap((node, index) => {
    const tree = node.kind === 'data' && data.treeOf(node.value);
    return tree && (tree.size >= MANY_VALUES || tree.hasInstances) ? { ...tree, index, value: node.value } : [];
  });
  if (wanted.length === 0) return true;
  // A task compares the state of a class between shipments, so that must always be written in one way.
  const classes = nodes.flatMap((node, index) => (node.kind === 'function' && node.class ? index : []));
  const classState = reachedFrom(nodes, classes);
  for (const { index, value, hasInstances } of wanted) {
    const rows = !classState.has(index) && asRows(value, prototypes);
    if (rows) nodes[index] = rows;
    else if (hasInstances) return false;
  }
  return true;
}
