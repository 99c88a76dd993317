/** What the TypeScript programs share, whatever runs them. */

export interface LogEntry {
  ts: number;
  method: string;
  path: string;
  status: number;
  bytes: number;
  client: { id: number; bot: boolean };
}

export type Totals = [count: number, sum: number];
export type Cluster = [sum: number[], count: number];

export function closest(point: number[], centres: number[][]): number {
  let best = 0;
  let bestDistance = Infinity;
  for (let c = 0; c < centres.length; c++) {
    let distance = 0;
    for (let d = 0; d < point.length; d++) {
      const delta = point[d] - centres[c][d];
      distance += delta * delta;
    }
    if (distance < bestDistance) {
      best = c;
      bestDistance = distance;
    }
  }
  return best;
}
