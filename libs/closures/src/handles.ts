/** The key of the method by which one of Firesteel's own objects says how it travels, or why it cannot. */
export const SHIP_AS: unique symbol = Symbol.for('firesteel.shipAs');

export type ShippedAs = { kind: string; state: unknown } | { refusal: string };

export interface Handle {
  [SHIP_AS](): ShippedAs;
}

const revivers = new Map<string, (state: never) => object>();

/** Says how to rebuild handles of one kind. The state is complete when `revive` runs. */
export function registerHandle<State>(kind: string, revive: (state: State) => object): void {
  revivers.set(kind, revive);
}

export function reviveHandle(kind: string, state: unknown): object {
  const revive = revivers.get(kind);
  if (!revive) throw new Error(`This process cannot rebuild a ${kind}`);
  return revive(state as never);
}
