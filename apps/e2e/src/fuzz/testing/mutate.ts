/** A whole number below `limit`. */
export type Random = (limit: number) => number;

export function seeded(seed: number): Random {
  let state = Math.imul(seed, 0x9e3779b1);
  return (limit) => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) % limit;
  };
}

export const pick = <T>(random: Random, items: readonly T[]): T => items[random(items.length)];

const EDGE_WORDS = [0, 1, 0xff, 0x7fff, 0x00ff_ffff, 0x0fff_ffff, 0x7fff_ffff, 0x8000_0000, 0xffff_fff5, 0xffff_ffff];

/** A copy with one to three faults: a bit, a length at its limit, a repeated word, a hole, a repeat or a cut. */
export function mutateBytes(random: Random, original: Uint8Array, { keepLength = false } = {}): Buffer {
  let bytes = Buffer.from(original);
  for (let left = 1 + random(3); left > 0 && bytes.length >= 8; left--) {
    const at = random(bytes.length);
    const end = at + random(bytes.length - at);
    const word = 4 * random(bytes.length >> 2);
    const faults = [
      () => (bytes[at] ^= 1 << random(8)),
      () => (bytes[at] = random(256)),
      () => bytes.writeUInt32LE(pick(random, EDGE_WORDS), word),
      () => bytes.writeUInt32LE(random(2 ** (4 + random(29))), word),
      () => bytes.fill(Buffer.from(bytes.subarray(word, word + 4)), word, Math.max(word, end)),
      () => (bytes = Buffer.concat([bytes.subarray(0, at), bytes.subarray(end)])),
      () => (bytes = Buffer.concat([bytes.subarray(0, end), bytes.subarray(at)])),
      () => (bytes = bytes.subarray(0, at)),
    ];
    pick(random, keepLength ? faults.slice(0, 5) : faults)();
  }
  return bytes;
}

const EDGE_NUMBERS = [-1, 0, 1, 7, 0.5, 2 ** 31 - 1, 2 ** 32, 8e15, -8e15, 1e308];
const EDGE_VALUES = [...EDGE_NUMBERS, undefined, null, true, '', '__proto__', '<b>\ud800', [], [null], {}];

/** Changes one field somewhere in a tree of plain data. A number mostly stays one, to get past checks of type. */
export function mutateField(random: Random, tree: object): void {
  // Most fields lie deep, so a limit on depth gives those near the top their turn.
  const depthLimit = pick(random, [2, 3, Infinity]);
  const holders = new Map([[tree, 1]]);
  const fields = [];
  for (const [holder, depth] of holders) {
    for (const [key, value] of Object.entries(holder)) {
      fields.push({ holder, key, value });
      if (typeof value === 'object' && value !== null && depth < depthLimit) holders.getOrInsert(value, depth + 1);
    }
  }
  const { holder, key, value } = pick(random, fields);
  const choices =
    typeof value === 'number' && random(4) > 0 ? EDGE_NUMBERS : [...EDGE_VALUES, pick(random, fields).value];
  holder[key] = structuredClone(pick(random, choices));
}
