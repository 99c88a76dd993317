/** V8 makes an array twice as fast from a literal as in a loop, and then need not check its items for holes. */
const LONGEST_LITERAL = 16;

type Build<Source> = (source: Source, at: number) => unknown[];

/** By length. Each has its own allocation site, so that V8 leaves numbers unboxed. */
export function arrayBuilders<Source>(item: (index: number) => string): Build<Source>[] {
  const literals = Array.from({ length: LONGEST_LITERAL + 1 }, (_, length) =>
    Array.from({ length }, (_, index) => item(index)).join(),
  );
  // oxlint-disable-next-line typescript/no-implied-eval
  return new Function(`return [${literals.map((items) => `(source, at) => [${items}]`).join()}]`)();
}
