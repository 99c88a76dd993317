/** Numbers in [0, 1) that depend on the seed alone: a Weyl sequence through MurmurHash3's finalizer. */
export function seededRandom(seed: number): () => number {
  let state = Math.imul(seed, 0x2c1b3c6d);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

export function shuffled<T>(source: Iterable<T>, random: () => number): T[] {
  const items = [...source];
  for (let last = items.length - 1; last > 0; last--) {
    const other = Math.floor(random() * (last + 1));
    [items[last], items[other]] = [items[other], items[last]];
  }
  return items;
}
