/** Finds the calls of `split`, `map`, `sort` and `Number` that have a faster equivalent, and points them at it. */
import type { CallExpression, Expression, Identifier, MemberExpression, Node } from 'estree';
import { blank, type Edit, type ParsedFunction } from '../source/syntax.ts';

/** One rewritten call. `receiver` is what an error calls the value before the dot. */
export type CallSite =
  | { method: 'Number' }
  | { method: 'split'; receiver: string; givesNumbers: boolean }
  | { method: 'map'; receiver: string }
  | { method: 'sort' | 'toSorted'; receiver: string; descending: boolean };

/** What takes its place. A method's receiver is its first argument. */
export type Call = (receiver: unknown, argument: never) => unknown;

type Method = Exclude<CallSite['method'], 'Number'>;

const OPENING = /^\.(split|map|sort|toSorted)\($/;
const PATH = /^[\w$.[\]]+$/;

/** Up to two digits, `ǂ12(items,` is no longer than `items.map(`, so the rest of the line keeps its columns. */
export const siteVariable = (index: number): string => `ǂ${index}`;

/** Whether two chains of names and members differ only in that one has `first` where the other has `second`. */
function mirrors(left: Node, right: Node, first: string, second: string): boolean {
  if (left.type === 'Identifier' && right.type === 'Identifier') {
    return left.name === first ? right.name === second : left.name === right.name && left.name !== second;
  }
  if (left.type === 'Literal' && right.type === 'Literal') return left.raw === right.raw;
  if (left.type !== 'MemberExpression' || right.type !== 'MemberExpression') return false;
  const isSameMember = left.computed
    ? right.computed && mirrors(left.property, right.property, first, second)
    : !right.computed && isNamed(left) && isNamed(right) && left.property.name === right.property.name;
  return isSameMember && mirrors(left.object, right.object, first, second);
}

function isNamed(member: MemberExpression): member is MemberExpression & { property: Identifier } {
  return member.property.type === 'Identifier';
}

export class CallRewriter {
  readonly sites: CallSite[] = [];
  readonly edits: Edit[] = [];
  readonly #text: string;
  readonly #parsed: ParsedFunction;
  readonly #freeNames: ReadonlySet<Node>;
  /** The receivers of `map(Number)`. */
  readonly #readAsNumbers = new Set<Node>();

  constructor(text: string, parsed: ParsedFunction, freeNames: ReadonlySet<Node>) {
    this.#text = text;
    this.#parsed = parsed;
    this.#freeNames = freeNames;
  }

  /** Takes outer calls before inner ones. */
  consider(call: CallExpression): void {
    const { callee, arguments: args } = call;
    const [start] = this.#parsed.span(call);
    const [calleeStart, calleeEnd] = this.#parsed.span(callee);
    if (args.length !== 1 || args[0].type === 'SpreadElement' || calleeStart !== start) return;
    if (callee.type !== 'MemberExpression') return void this.#replacesNumber(callee);

    const dot = this.#parsed.span(callee.property)[0] - 1;
    const opening = this.#text.slice(dot, calleeEnd + 1);
    const method = OPENING.exec(opening)?.[1] as Method | undefined;
    const receiver = this.#text.slice(start, dot);
    // An optional chain may skip the call.
    if (!method || `${receiver}.`.includes('?.') || callee.object.type === 'Super') return;
    const site = this.#siteFor(method, call, PATH.test(receiver.trim()) ? receiver.trim() : '(intermediate value)');
    if (!site) return;
    // Minified code has no space after a keyword.
    const prefix = `${/\w/.test(this.#text[start - 1]) ? ' ' : ''}${this.#add(site)}(`;
    const shift = receiver.includes('\n') ? 0 : prefix.length;
    this.edits.push([start, start, prefix], [dot, calleeEnd + 1, ','.padEnd(opening.length - shift)]);
    if (method === 'map' && this.#replacesNumber(args[0])) this.#readAsNumbers.add(callee.object);
  }

  #add(site: CallSite): string {
    return siteVariable(this.sites.push(site) - 1);
  }

  #replacesNumber(node: Node): boolean {
    if (node.type !== 'Identifier' || node.name !== 'Number' || !this.#freeNames.has(node)) return false;
    this.edits.push([...this.#parsed.span(node), this.#add({ method: 'Number' }).padEnd(node.name.length)]);
    return true;
  }

  /** The argument is now evaluated before the method is looked up, so it must be one that does nothing. */
  #siteFor(method: Method, call: CallExpression, receiver: string): CallSite | undefined {
    const argument = call.arguments[0] as Expression;
    if (method === 'split') {
      if (argument.type !== 'Literal' || typeof argument.value !== 'string' || argument.value === '') return undefined;
      return { method, receiver, givesNumbers: this.#readAsNumbers.has(call) && /^[^\d.-]$/.test(argument.value) };
    }
    if (method === 'map') {
      return /^(Identifier|(Arrow)?FunctionExpression)$/.test(argument.type) ? { method, receiver } : undefined;
    }
    const descending = this.#keepKeyOf(argument);
    return descending === undefined ? undefined : { method, receiver, descending };
  }

  /** Cuts a comparator such as `(a, b) => a.size - b.size` down to its left side, and says whether that reads `b`. */
  #keepKeyOf(comparator: Expression): boolean | undefined {
    if (comparator.type !== 'ArrowFunctionExpression' || comparator.async) return undefined;
    const { params, body } = comparator;
    const [a, b] = params;
    if (params.length !== 2 || a.type !== 'Identifier' || b.type !== 'Identifier') return undefined;
    if (body.type !== 'BinaryExpression' || body.operator !== '-') return undefined;
    const [[, leftEnd], [rightStart, rightEnd]] = [this.#parsed.span(body.left), this.#parsed.span(body.right)];
    if (this.#text.slice(leftEnd, rightStart).trim() !== '-') return undefined;
    const ascends = mirrors(body.left, body.right, a.name, b.name);
    if (!ascends && !mirrors(body.left, body.right, b.name, a.name)) return undefined;
    this.edits.push([leftEnd, rightEnd, blank(this.#text.slice(leftEnd, rightEnd))]);
    return !ascends;
  }
}
