import { isObject, reachedFrom, type GraphNode } from '../graph.ts';
import type { Analysis } from '../source/analysis.ts';

export interface Candidate {
  analysis: Analysis;
  /** Gives the node the code with rewritten calls. */
  rewrite: () => void;
}

/**
 * Rewrites the calls of an operator's function, and of the functions that it only ever calls. Any other function
 * keeps its text, since a task could read that, or pass the function on to a browser or another process.
 */
export function rewriteUnseenFunctions(nodes: GraphNode[], candidates: Map<GraphNode, Candidate>): void {
  if (!candidates.values().some(({ analysis }) => analysis.fastCalls)) return;
  const handedOn = nodes.flatMap((node, index) => {
    const analysis = candidates.get(node)?.analysis;
    if (node.kind !== 'function' || !analysis || analysis.namesItself || node.class) return index;
    const variables = node.variables.filter(([name]) => !analysis.free.get(name)!.onlyCalled);
    return [...variables, ...node.properties].flat().flatMap((link) => (isObject(link) ? link.node : []));
  });
  const seen = reachedFrom(nodes, handedOn);
  for (const [index, node] of nodes.entries()) {
    const candidate = candidates.get(node);
    if (candidate?.analysis.fastCalls && !seen.has(index)) candidate.rewrite();
  }
}
