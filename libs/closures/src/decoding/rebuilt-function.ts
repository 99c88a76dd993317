import { runInThisContext } from 'node:vm';
import { fromAppPath } from '../app-folder.ts';
import { equivalentOf } from '../fast-calls/equivalents.ts';
import type { FunctionNode } from '../graph.ts';
import { privateKey } from '../identities.ts';
import { cellVariable } from '../source/analysis.ts';
import type { Factory, FactoryMaker } from '../source/factory.ts';
import { Cell } from './cell.ts';

/** By code, then by place. Functions from one factory share their optimised code. */
const factories = new Map<string, Map<string, Factory>>();

function factoryOf({ code, file, line, column }: FunctionNode): Factory {
  return factories
    .getOrInsertComputed(code, () => new Map())
    .getOrInsertComputed(`${file}:${line}:${column}`, () => {
      const options = { filename: fromAppPath(file), lineOffset: line, columnOffset: column };
      return (runInThisContext(code, options) as FactoryMaker)(equivalentOf);
    });
}

export const rebuiltFunctions = new WeakMap<object, RebuiltFunction>();

/** A function made from shipped text, with the scope that holds its captured variables. */
export class RebuiltFunction {
  readonly value: Function;
  /** Each is a value or a cell. */
  readonly variables = new Map<string, unknown>();
  readonly #setters: ReturnType<Factory>['setters'];

  constructor(node: FunctionNode, base: unknown, keyVariables: [string, unknown][]) {
    const { setters, create } = factoryOf(node)(privateKey);
    this.#setters = setters;
    for (const [name, value] of keyVariables) this.bind(name, value);
    this.value = create(base);
    rebuiltFunctions.set(this.value, this);
    if (this.value.name !== node.name && typeof this.value.name === 'string') {
      Object.defineProperty(this.value, 'name', { value: node.name });
    }
  }

  bind(name: string, value: unknown): void {
    this.variables.set(name, value);
    const set = this.#setters[name];
    if (!(value instanceof Cell)) return set?.(value);
    this.#setters[cellVariable(name)]?.(value);
    if (set) value.addCopy(set);
  }
}
