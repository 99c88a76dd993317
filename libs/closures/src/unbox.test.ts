import { expect, test } from 'vitest';
import { load, ship } from './index.ts';

test('data with arrays of fractions keeps its values, holes, names and identities', () => {
  const point = [0.5, -0, NaN];
  const sparse = Object.assign([1.5], { 3: 2.5 });
  const named = Object.assign([1.5, 2, 3], { unit: 'm' });
  const data = {
    point,
    list: [point, 'a', [point]],
    sparse,
    named,
    byPoint: new Map([[point, point]]),
    set: new Set([point]),
  };
  const copy = load<typeof data>(ship(data));
  expect(copy).toStrictEqual(data);
  const twins = [copy.list[0], copy.byPoint.get(copy.point), ...copy.set];
  expect(twins.map((twin) => twin === copy.point)).toEqual([true, true, true]);
});
