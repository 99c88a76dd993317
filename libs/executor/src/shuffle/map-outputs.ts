/** Which map files hold rows for which reducer. */
import type { MapStatus } from '@firesteel/dag-scheduler';

/** Where a shuffle's files are, by map index. */
export interface MapOutputs {
  taskIds: readonly number[];
  executorIds: readonly string[];
  /** Known only below 1,000 reducers. */
  totalBytes: number | undefined;
  /** The map tasks whose files have a place for every reducer. */
  fullMaps: readonly number[];
  /** For the others: from `starts[r]` to `starts[r + 1]`, each map task that has rows for reducer `r`, and their place. */
  listed?: { starts: Int32Array; maps: Int32Array; places: Int32Array };
}

function byReducer(statuses: readonly MapStatus[]): MapOutputs['listed'] {
  const reducerCount = statuses.reduce((count, { reducers }) => Math.max(count, (reducers?.at(-1) ?? -1) + 1), 0);
  if (reducerCount === 0) return undefined;
  const starts = new Int32Array(reducerCount + 2);
  for (const { reducers = [] } of statuses) for (const reducer of reducers) starts[reducer + 2]++;
  for (let at = 2; at < starts.length; at++) starts[at] += starts[at - 1];
  const [maps, places] = [new Int32Array(starts.at(-1)!), new Int32Array(starts.at(-1)!)];
  statuses.forEach(({ reducers }, mapIndex) =>
    reducers?.forEach((reducer, place) => {
      const at = starts[reducer + 1]++;
      maps[at] = mapIndex;
      places[at] = place;
    }),
  );
  return { starts, maps, places };
}

export function mapOutputsOf(statuses: readonly MapStatus[]): MapOutputs {
  return {
    taskIds: statuses.map(({ taskId }) => taskId),
    executorIds: statuses.map(({ executorId }) => executorId),
    totalBytes:
      statuses[0]?.bytesByReducer &&
      statuses.reduce((sum, { bytesByReducer }) => bytesByReducer!.reduce((a, b) => a + b, sum), 0),
    fullMaps: statuses.flatMap(({ reducers }, mapIndex) => (reducers ? [] : mapIndex)),
    listed: byReducer(statuses),
  };
}

/** In order, the map tasks that may have rows for a reducer, each with the reducer's place in that file's index. */
export function piecesFor({ fullMaps, listed }: MapOutputs, reducer: number): { mapIndex: number; place: number }[] {
  const pieces = fullMaps.map((mapIndex) => ({ mapIndex, place: reducer }));
  if (!listed || reducer + 2 >= listed.starts.length) return pieces;
  const { starts, maps, places } = listed;
  for (let at = starts[reducer]; at < starts[reducer + 1]; at++) pieces.push({ mapIndex: maps[at], place: places[at] });
  return fullMaps.length > 0 ? pieces.sort((a, b) => a.mapIndex - b.mapIndex) : pieces;
}
