import { recordCodec, perProcess, registerHandle, SHIP_AS } from '../src/index.ts';

/** A handle whose state is read as soon as it is revived. */
export class Box {
  readonly content: unknown;
  readonly textAtBirth: string;
  constructor(content: unknown) {
    this.content = content;
    this.textAtBirth = JSON.stringify(content);
  }
  [SHIP_AS]() {
    return { kind: 'box', state: this.content };
  }
}
registerHandle('box', (content) => new Box(content));

/** As a shuffle would. */
export const copied = <T>(record: T) => recordCodec.deserialize(recordCodec.serialize(record)) as T;

export const api = { copied, Box, perProcess };
