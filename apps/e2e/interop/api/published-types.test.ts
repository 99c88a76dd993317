import { expect, test } from 'vitest';
import { compileExamples } from '../../src/api/testing/compile.ts';

test('the published types pass the type cases, and hide what is internal', async () => {
  const hidden = `import type { Accumulator, RDD, SparkContext } from 'firesteel';
    type Names = keyof RDD<1> | keyof SparkContext | keyof Accumulator<1>;
    export const leaked: never = {} as Names & ('node' | 'through' | 'act' | 'engine' | 'createRdd' | 'spec');`;
  expect(await compileExamples({ skipLibCheck: false }, { 'hidden.ts': hidden })).toBe('');
});
