import { isKnownKey, keys } from '@firesteel/config';

const JVM_ONLY = /^spark\.(kryo|serializer|sql\.|python\.|pyspark\.|\w+\.(extra|default)(Java|Class|Library))/;
const MOST_TYPOS = 2;

/** A warning for each key that is probably a mistake. Other unknown keys are the application's own. */
export function adviseOnKeys(names: string[]): string[] {
  return names
    .filter((name) => !isKnownKey(name))
    .flatMap((name) => {
      if (JVM_ONLY.test(name)) return `${name} is a setting of Apache Spark that has no effect in Firesteel.`;
      const distances = Object.keys(keys).map((key) => ({ key, edits: editDistance(name, key) }));
      const [{ key, edits }] = distances.sort((a, b) => a.edits - b.edits);
      return edits <= MOST_TYPOS ? `${name} is not a setting. Did you mean ${key}?` : [];
    });
}

/** Levenshtein's distance, ignoring case. */
function editDistance(first: string, second: string): number {
  const [a, b] = [first.toLowerCase(), second.toLowerCase()];
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++)
      row.push(Math.min(row[j] + 1, above[j + 1] + 1, above[j] + Number(a[i] !== b[j])));
    above = row;
  }
  return above[b.length];
}
