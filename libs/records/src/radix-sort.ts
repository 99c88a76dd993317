import { ROW_KEY, ROW_KEY_SIZE } from './layout.ts';
import { Allocation } from './memory.ts';
import { PAGE_SHIFT, PLACE_MASK, type RowStore } from './row-store.ts';

const SIGN = 1 << 31;
const INSERTION_BELOW = 48;
/** From this many rows on, three passes of 11 bits beat four of 8. */
const WIDE_DIGITS_FROM = 4096;
const SHORT_LIST = 4096;
/** Up to this many items, loading digits costs more than comparing the numbers. */
const FEW_ITEMS = 12;

/** Words of the keys and the addresses of their items, side by side. The sign bit is flipped, so `<` orders them. */
interface Columns {
  digits: Int32Array;
  addresses: Int32Array;
}

interface Workspace {
  main: Columns;
  spare: Columns;
  counts: Int32Array;
}

/** Loads word `depth` of some keys, and returns the bits in which those differ; or undefined if the keys have ended. */
type LoadDigits<Keys> = (keys: Keys, columns: Columns, from: number, to: number, depth: number) => number | undefined;

function workspaceFor(memory: Allocation, addresses: Int32Array, count: number): Workspace {
  return {
    main: { digits: memory.take(count).words, addresses },
    spare: { digits: memory.take(count).words, addresses: memory.take(count).words },
    counts: memory.take(1 << 11).words,
  };
}

/** Sorts by the first word of the keys, then each run of ties by the next, and keeps equal keys in order. */
function sortAddresses<Keys>(
  { main, spare, counts }: Workspace,
  count: number,
  keys: Keys,
  load: LoadDigits<Keys>,
): void {
  const pending = count > 1 ? [0, count, 0] : [];
  while (pending.length > 0) {
    const depth = pending.pop()!;
    const to = pending.pop()!;
    const from = pending.pop()!;
    const varyingBits = load(keys, main, from, to, depth);
    if (varyingBits === undefined) continue;
    if (to - from < INSERTION_BELOW) insertionSort(main, from, to);
    else countingPasses(main, spare, counts, from, to, varyingBits);
    pushTies(main.digits, from, to, depth + 1, pending);
  }
}

/** Sorts the addresses of rows that `beginSortKey` began. */
export function radixSort(store: RowStore, addresses: Int32Array, count: number): void {
  using memory = new Allocation();
  sortAddresses(workspaceFor(memory, addresses, count), count, store, loadRowDigits);
}

const loadRowDigits: LoadDigits<RowStore> = ({ wordsByPage }, { digits, addresses }, from, to, depth) => {
  const first = addresses[from];
  // No key starts with another, so where one of the ties ends, they all do.
  if (depth >= wordsByPage[first >> PAGE_SHIFT][(first & PLACE_MASK) + ROW_KEY_SIZE] >> 1) return undefined;
  let all = -1;
  let any = 0;
  for (let i = from; i < to; i++) {
    const word = wordsByPage[addresses[i] >> PAGE_SHIFT][(addresses[i] & PLACE_MASK) + ROW_KEY + depth];
    digits[i] = word ^ SIGN;
    all &= word;
    any |= word;
  }
  return all ^ any;
};

function indexWorkspace(memory: Allocation, count: number): Workspace {
  return workspaceFor(memory, memory.take(count).words, count);
}

let forShortLists: Workspace | undefined;

function sortedByInsertion<T>(items: T[], keys: number[]): T[] {
  const sorted = items.slice(0, keys.length);
  for (let i = 1; i < keys.length; i++) {
    const [key, item] = [keys[i], sorted.at(i)!];
    let at = i;
    for (; at > 0 && key < keys[at - 1]; at--) {
      keys[at] = keys[at - 1];
      sorted[at] = sorted.at(at - 1)!;
    }
    keys[at] = key;
    sorted[at] = item;
  }
  return sorted;
}

/** A copy of `items` in the order of their keys, of which none is `NaN`. It may reorder `keys`. */
export function sortedByNumbers<T>(items: T[], keys: number[]): T[] {
  const count = keys.length;
  if (count <= FEW_ITEMS) return sortedByInsertion(items, keys);
  using memory = count > SHORT_LIST ? new Allocation() : undefined;
  const workspace = memory
    ? indexWorkspace(memory, count)
    : (forShortLists ??= indexWorkspace(new Allocation(), SHORT_LIST));
  // No code of the user's runs from here on, so the workspace cannot be entered twice.
  const source = items.slice(0, count);
  const { addresses } = workspace.main;
  for (let i = 0; i < count; i++) addresses[i] = i;
  sortAddresses(workspace, count, keys, loadNumberDigits);
  const sorted = source.slice();
  for (let i = 0; i < count; i++) sorted[i] = source.at(addresses[i])!;
  return sorted;
}

const float = new DataView(new ArrayBuffer(8));

const loadNumberDigits: LoadDigits<number[]> = (keys, { digits, addresses }, from, to, depth) => {
  if (depth > 1) return undefined;
  let all = -1;
  let any = 0;
  for (let i = from; i < to; i++) {
    float.setFloat64(0, keys[addresses[i]] + 0);
    const flip = float.getInt32(0) >> 31;
    const digit = depth === 0 ? float.getInt32(0) ^ (flip >>> 1) : float.getInt32(4) ^ flip ^ SIGN;
    digits[i] = digit;
    all &= digit;
    any |= digit;
  }
  return all ^ any;
};

function pushTies(digits: Int32Array, from: number, to: number, depth: number, pending: number[]): void {
  for (let start = from, end = from; start < to; start = end) {
    while (end < to && digits[end] === digits[start]) end++;
    if (end - start > 1) pending.push(start, end, depth);
  }
}

function insertionSort({ digits, addresses }: Columns, from: number, to: number): void {
  for (let i = from + 1; i < to; i++) {
    const digit = digits[i];
    const address = addresses[i];
    let at = i;
    for (; at > from && digit < digits[at - 1]; at--) {
      digits[at] = digits[at - 1];
      addresses[at] = addresses[at - 1];
    }
    digits[at] = digit;
    addresses[at] = address;
  }
}

function countingPasses(
  main: Columns,
  spare: Columns,
  counts: Int32Array,
  from: number,
  to: number,
  bits: number,
): void {
  const width = to - from < WIDE_DIGITS_FROM ? 8 : 11;
  const mask = (1 << width) - 1;
  let [source, target] = [main, spare];
  for (let shift = 0; shift < 32; shift += width) {
    if (((bits >>> shift) & mask) === 0) continue;
    countingPass(source, target, counts.fill(0, 0, mask + 1), from, to, shift, mask);
    [source, target] = [target, source];
  }
  if (source === main) return;
  main.digits.set(spare.digits.subarray(from, to), from);
  main.addresses.set(spare.addresses.subarray(from, to), from);
}

function countingPass(
  { digits, addresses }: Columns,
  { digits: sortedDigits, addresses: sortedAddresses }: Columns,
  counts: Int32Array,
  from: number,
  to: number,
  shift: number,
  mask: number,
): void {
  for (let i = from; i < to; i++) counts[((digits[i] ^ SIGN) >>> shift) & mask]++;
  for (let bucket = 0, start = from; bucket <= mask; bucket++) {
    const size = counts[bucket];
    counts[bucket] = start;
    start += size;
  }
  for (let i = from; i < to; i++) {
    const at = counts[((digits[i] ^ SIGN) >>> shift) & mask]++;
    sortedDigits[at] = digits[i];
    sortedAddresses[at] = addresses[i];
  }
}
