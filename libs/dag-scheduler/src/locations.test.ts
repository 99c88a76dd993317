import { expect, test } from 'vitest';
import { Driver } from './testing/driver.ts';
import { mapped, MEMORY, narrow, rdd, shuffled } from './testing/lineage.ts';

const at = (host) => ({ preferredLocations: () => [host] });
const lastPlace = (driver) => {
  const { executorId, locality } = driver.posted('taskStart').at(-1).task;
  return `${executorId} ${locality}`;
};

test("cached copies win, then the RDD's own preference, then the first narrow parent's", () => {
  const driver = new Driver(['a', 'b', 'c']);
  const source = rdd(1, [], at('host-a'));
  const persisted = mapped(source, { storageLevel: MEMORY, ...at('host-b') });
  const placeOf = (node) => {
    driver.submit(node);
    driver.finish();
    return lastPlace(driver);
  };
  expect(placeOf(rdd(1, [narrow(rdd(1)), narrow(mapped(source)), narrow(persisted)]))).toBe('a NODE_LOCAL');
  expect(placeOf(mapped(persisted))).toBe('b NODE_LOCAL');
  const version = driver.of('stageBegan')[0].cacheVersions.get(persisted.id);
  driver.send({ type: 'blockCached', executorId: 'c', rddId: persisted.id, version, partition: 0 });
  expect(placeOf(mapped(persisted))).toBe('c PROCESS_LOCAL');
  driver.loseExecutor('c');
  expect(placeOf(mapped(persisted))).toBe('b NODE_LOCAL');
});

test.for([
  { rule: 'a reducer prefers a host with a fifth of its input', maps: 2, share: 0.2, want: 'b NODE_LOCAL' },
  { rule: 'it does not prefer a host with less', maps: 2, share: 0.19, want: undefined },
  { rule: 'it has no preference from 1,000 maps on', maps: 1000, share: 0.01, want: 'b PROCESS_LOCAL' },
  { rule: 'nor when the key is off', maps: 2, share: 0.01, enabled: false, want: 'b PROCESS_LOCAL' },
])('$rule', ({ maps, share, enabled, want }) => {
  const driver = new Driver(['a', 'b'], { 'spark.shuffle.reduceLocality.enabled': enabled });
  const source = rdd(maps, [], { preferredLocations: (partition) => [partition === 0 ? 'host-b' : 'host-a'] });
  driver.submit(shuffled(source, 1));
  const [onB] = driver.running.filter(({ executorId }) => executorId === 'b');
  for (let map = 1; map < maps; map++)
    driver.succeed(driver.task(0, map), { bytes: [(100 - share * 100) / (maps - 1)] });
  driver.submit(rdd(1, [], at('host-a')));
  driver.succeed(onB, { bytes: [share * 100] });
  expect(driver.active.includes('1.0:0') ? lastPlace(driver) : undefined).toBe(want);
});

test.for([
  {
    rule: 'the largest reducers of a skewed stage start first',
    bytes: [2e6, 3e6, 9e6],
    want: ['1.0:2', '1.0:1', '1.0:0'],
  },
  { rule: 'even reducers start in order', bytes: [2e6, 2.1e6, 2.2e6], want: ['1.0:0', '1.0:1', '1.0:2'] },
])('$rule', ({ bytes, want }) => {
  const driver = new Driver();
  driver.submit(shuffled(rdd(1), 3));
  driver.succeed(driver.task(0, 0), { bytes });
  expect(driver.launched.slice(1)).toEqual(want);
});
