import { recordCodec } from '@firesteel/closures';
import { portableCodec, RecordError, type RecordCodec } from '@firesteel/records';
import type { FrameFormat } from './operator.ts';

export type Class = abstract new (...args: never[]) => unknown;

/** An object file names the class of an instance, and holds none of its code. The reader brings the class. */
function objectFileCodec(classes: readonly Class[]): RecordCodec {
  const prototypes = new Map<string, object>(classes.map(({ name, prototype }) => [name, prototype]));
  return {
    ...portableCodec,
    classToken(prototype) {
      const name = Object.hasOwn(prototype, 'constructor') && prototype.constructor.name;
      if (!name || recordCodec.classToken(prototype) === undefined) return undefined;
      if (prototypes.getOrInsert(name, prototype) === prototype) return name;
      throw new RecordError(`An object file knows a class by its name, and the records have two classes named ${name}`);
    },
    prototypeOf(name) {
      if (prototypes.has(name)) return prototypes.get(name)!;
      throw new RecordError(
        `The file has instances of ${name}. Pass the class: objectFile(path, { classes: [${name}] })`,
      );
    },
  };
}

export function frameCodec(format: FrameFormat, classes: readonly Class[] = []): RecordCodec {
  return format === 'portable' ? objectFileCodec(classes) : recordCodec;
}
