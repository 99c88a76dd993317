import type { Position } from '../call-site.ts';
import { siteVariable, type CallSite } from '../fast-calls/rewrite.ts';
import { BASE_CLASS, cellVariable, privateKeyVariable, type Analysis } from './analysis.ts';

/** Each call gives a fresh scope: a setter for every captured variable, and a maker of the function within it. */
export type Factory = (privateKey: (name: string) => symbol) => {
  setters: Record<string, (value: unknown) => void>;
  create: (base?: unknown) => Function;
};

/** What the source below evaluates to. */
export type FactoryMaker = (equivalentOf: (site: CallSite) => unknown) => Factory;

/** The source of a `FactoryMaker`, with the offsets that put the function back at its position. */
export function factorySource(
  text: string,
  analysis: Analysis,
  captured: string[],
  position: Position,
  { expression, sites }: NonNullable<Analysis['fastCalls']> = { expression: analysis.expression, sites: [] },
): { code: string; line: number; column: number } {
  const names = captured.flatMap((name) => (analysis.free.get(name)!.assigned ? [name, cellVariable(name)] : name));
  const head = [
    '(ǂfor=>{',
    ...sites.map((site, index) => `const ${siteVariable(index)}=ǂfor(${JSON.stringify(site)});`),
    `return function(ǂkey){${analysis.strict ? '"use strict";' : ''}`,
    ...[...analysis.privateNamesUsed].map((name) => `const ${privateKeyVariable(name)}=ǂkey("${name}");`),
    names.length > 0 ? `let ${names.join()};` : '',
    `return{setters:{${names.map((name) => `["${name}"](ǂǂ){${name}=ǂǂ}`).join()}},create:${BASE_CLASS}=>(`,
  ].join('');
  const linesBeforeAnchor = text.slice(0, analysis.anchor).split('\n').length - 1;
  const startColumn = linesBeforeAnchor > 0 ? 0 : position.column - 1 - analysis.anchor - analysis.anchorShift;
  return {
    code: `${head}${expression}\n)}}})`,
    line: position.line - 1 - linesBeforeAnchor,
    column: startColumn - head.length,
  };
}
