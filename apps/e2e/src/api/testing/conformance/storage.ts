import { StorageLevel } from 'firesteel';
import { bag, fails, left, seq, stageCounts, type Case } from './tools.ts';

export const storage: Case[] = [
  {
    rule: 'transformations are lazy and recomputed',
    run: async (sc) => {
      const seen = sc.accumulator(0),
        r = sc.parallelize(seq(1, 5), 2).map((x) => (seen.add(1), x));
      const before = seen.value;
      return [before, await r.count(), await r.count(), seen.value];
    },
    want: [0, 5, 5, 10],
  },
  {
    rule: 'every storage level computes once',
    run: async (sc) => {
      const out = [];
      for (const level of ['MEMORY_ONLY_SER', 'MEMORY_AND_DISK', 'MEMORY_AND_DISK_SER', 'DISK_ONLY']) {
        const seen = sc.accumulator(0),
          r = sc
            .parallelize([1, 2], 3)
            .map((x) => (seen.add(1), x))
            .persist(StorageLevel[level]);
        out.push([await r.count(), await r.glom().collect(), seen.value]);
      }
      return out;
    },
    want: [
      [2, [[], [1], [2]], 2],
      [2, [[], [1], [2]], 2],
      [2, [[], [1], [2]], 2],
      [2, [[], [1], [2]], 2],
    ],
  },
  {
    rule: 'take on a cached RDD stores the whole first partition only',
    run: async (sc) => {
      const seen = sc.accumulator(0),
        r = sc
          .parallelize(seq(1, 9), 3)
          .map((x) => (seen.add(1), x))
          .cache();
      return [await r.take(1), seen.value, await r.count(), seen.value];
    },
    want: [[1], 3, 9, 9],
  },
  {
    rule: 'getStorageLevel, and a level cannot change',
    run: async (sc) => {
      const r = sc.parallelize([1], 1),
        flags = (l) => [l.useDisk, l.useMemory, l.deserialized, l.replication];
      return [
        flags(r.getStorageLevel()),
        flags(r.cache().cache().getStorageLevel()),
        await fails(() => r.persist(StorageLevel.DISK_ONLY)),
      ];
    },
    want: [[false, false, false, 1], [false, true, true, 1], true],
  },
  {
    rule: 'getPersistentRDDs',
    run: async (sc) => {
      const r = sc.parallelize([1], 1),
        listed = () => sc.getPersistentRDDs().has(r.id);
      const out = [listed(), (r.cache(), listed())];
      await r.unpersist(true);
      return [...out, listed()];
    },
    want: [false, true, false],
  },
  {
    rule: 'checkpoint writes after the first action and cuts the lineage',
    run: async (sc, dir) => {
      sc.setCheckpointDir(dir);
      const seen = sc.accumulator(0),
        r = sc.parallelize(seq(1, 4), 2).map((x) => (seen.add(1), x));
      r.checkpoint();
      const before = [r.isCheckpointed(), r.getCheckpointFile()];
      await r.count();
      const computed = seen.value;
      return [
        before,
        r.isCheckpointed(),
        r.getCheckpointFile() !== null,
        sc.getCheckpointDir() !== null,
        await r.glom().collect(),
        seen.value - computed,
      ];
    },
    want: [
      [false, null],
      true,
      true,
      true,
      [
        [1, 2],
        [3, 4],
      ],
      0,
    ],
  },
  {
    rule: 'localCheckpoint',
    run: async (sc) => {
      const r = left(sc)
        .reduceByKey((a, b) => a + b, 2)
        .localCheckpoint();
      return [await stageCounts(sc, r, r), r.isCheckpointed(), r.getCheckpointFile(), bag(await r.collect())];
    },
    want: [
      [2, 1],
      true,
      null,
      [
        ['a', 4],
        ['b', 2],
        ['c', 4],
      ],
    ],
  },
];
