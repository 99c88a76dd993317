// A class has one identity in a process, but each shipment has its own snapshot of the class's statics and captures.
// Within a task, the first function to bring a class sets its state. A later one with an equal snapshot shares that
// state, and one with another snapshot puts its own in place for the length of each call.
import { isDeepStrictEqual } from 'node:util';
import { NotSerializableError } from '../encoding/refusal.ts';
import { isObject, takeApart, type GraphNode } from '../graph.ts';
import type { RebuiltFunction } from './rebuilt-function.ts';

/** The load that set a class's state in this task. */
export interface Claim {
  bytes: Uint8Array;
  node: number;
  values: unknown[];
  byFunction: boolean;
}

export interface ClassState {
  variables: [string, unknown][];
  statics: PropertyDescriptorMap;
  members: PropertyDescriptorMap;
}

export class ShippedClass {
  readonly rebuilt: RebuiltFunction;
  readonly #asWritten: ClassState;

  constructor(rebuilt: RebuiltFunction) {
    this.rebuilt = rebuilt;
    this.#asWritten = this.save();
  }

  save(): ClassState {
    const { value, variables } = this.rebuilt;
    return {
      variables: [...variables],
      statics: Object.getOwnPropertyDescriptors(value),
      members: Object.getOwnPropertyDescriptors(value.prototype),
    };
  }

  restore({ variables, statics, members }: ClassState = this.#asWritten): void {
    for (const [name, value] of variables) this.rebuilt.bind(name, value);
    replaceProperties(this.rebuilt.value, statics);
    replaceProperties(this.rebuilt.value.prototype, members);
  }
}

/** Leaves equal properties alone, so that code optimised for the class stays valid. */
function replaceProperties(holder: object, wanted: PropertyDescriptorMap): void {
  for (const key of Reflect.ownKeys(holder)) if (!Object.hasOwn(wanted, key)) Reflect.deleteProperty(holder, key);
  for (const key of Reflect.ownKeys(wanted)) Reflect.defineProperty(holder, key, wanted[key]);
}

export const shippedClasses = new Map<string, ShippedClass>();
export const claims = new Map<string, Claim>();

/** If two nodes lead to equal graphs, gives the node of the first graph for each node of the second. */
export function matchSnapshots(
  first: GraphNode[],
  firstNode: number,
  second: GraphNode[],
  secondNode: number,
): Map<number, number> | undefined {
  const matches = new Map([[secondNode, firstNode]]);
  for (const [inSecond, inFirst] of matches) {
    const [a, b] = [takeApart(first[inFirst]), takeApart(second[inSecond])];
    if (a.links.length !== b.links.length || !isDeepStrictEqual(a.content, b.content)) return undefined;
    if (b.links.some((link, i) => matches.getOrInsert(link, a.links[i]) !== a.links[i])) return undefined;
  }
  return matches;
}

const isDeferred = (value: unknown): boolean =>
  value instanceof Promise || value instanceof Iterator || (isObject(value) && Symbol.asyncIterator in value);

/** Takes the present state of some classes as `fn`'s own, and puts back the state that they had before. */
export function withOwnSnapshot(fn: Function, before: Map<ShippedClass, ClassState>): Function {
  const swap = (): void => {
    for (const [type, state] of before) {
      before.set(type, type.save());
      type.restore(state);
    }
  };
  swap();
  return function (this: unknown, ...args: unknown[]): unknown {
    swap();
    try {
      const result: unknown = Reflect.apply(fn, this, args);
      if (!isDeferred(result) && !args.some(isDeferred)) return result;
      if (result instanceof Promise) result.catch(() => {});
      const names = [...before.keys()].map((type) => type.rebuilt.value.name).join(', ');
      throw new NotSerializableError(
        `The static fields or captured variables of class ${names} changed between two transformations that run in one task, ` +
          'and one of them is asynchronous or works on an iterator. Pass the changing value to the class as an argument',
      );
    } finally {
      swap();
    }
  };
}
