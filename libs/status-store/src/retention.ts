/**
 * The records to forget when there are more than `limit`: those of lowest rank. It takes a tenth of the limit at
 * once, as Spark does, so that sorting costs little for each record.
 */
export function overflow<T>(
  count: number,
  limit: number,
  candidates: () => Iterable<T>,
  rank: (record: T) => number,
): T[] {
  if (count <= limit) return [];
  const oldestFirst = [...candidates()].sort((a, b) => rank(a) - rank(b));
  return oldestFirst.slice(0, Math.max(Math.floor(limit / 10), count - limit));
}
