import { StorageLevel, TaskContext } from 'firesteel';
import { bag, fails, firstJob, seq, until, type Case } from './tools.ts';

export const context: Case[] = [
  {
    rule: 'names, ids and toDebugString',
    run: async (sc) => {
      const a = sc.parallelize([1], 1),
        b = a.map((x) => x);
      return [
        a.name,
        a.setName('source').name,
        b.id > a.id,
        b.sparkContext === sc,
        b.context === sc,
        (await b.toDebugString()).includes('source'),
        a.toString().includes('source'),
      ];
    },
    want: [null, 'source', true, true, true, true, true],
  },
  {
    rule: 'a broadcast survives unpersist but not destroy',
    run: async (sc) => {
      const b = sc.broadcast(10),
        add = () =>
          sc
            .parallelize([1, 2], 2)
            .map((x) => x + b.value)
            .collect();
      const first = await add();
      await b.unpersist(true);
      const second = await add();
      await b.destroy();
      return [first, second, await fails(add)];
    },
    want: [[11, 12], [11, 12], true],
  },
  {
    rule: 'a failed task adds nothing to an accumulator',
    run: async (sc) => {
      const acc = sc.accumulator(0);
      return [
        await fails(() =>
          sc.parallelize([1], 1).foreach((x) => {
            acc.add(x);
            throw new Error('late');
          }),
        ),
        acc.value,
      ];
    },
    want: [true, 0],
  },
  {
    rule: 'long, double and collection accumulators',
    run: async (sc) => {
      const n = sc.longAccumulator('n'),
        d = sc.doubleAccumulator(),
        all = sc.collectionAccumulator();
      n.add(10);
      await sc.parallelize([1, 2, 3], 2).foreach((x) => {
        n.add(x);
        d.add(x / 2);
        all.add(`v${x}`);
      });
      return [n.name, n.value, n.count, n.avg, d.value, bag(all.value), (n.reset(), n.value)];
    },
    want: ['n', 16, 4, 4, 3, ['v1', 'v2', 'v3'], 0],
  },
  {
    rule: 'TaskContext inside and outside a task',
    run: async (sc) => {
      const r = sc
        .parallelize([1, 2, 3], 3)
        .map(() => [
          TaskContext.get().partitionId(),
          TaskContext.get().numPartitions(),
          TaskContext.get().attemptNumber(),
        ]);
      return [await r.collect(), TaskContext.get()];
    },
    want: [
      [
        [0, 3, 0],
        [1, 3, 0],
        [2, 3, 0],
      ],
      null,
    ],
  },
  {
    rule: 'runJob on chosen partitions, in the order asked',
    run: async (sc) => {
      const r = sc.parallelize(seq(1, 8), 4);
      return [
        await sc.runJob(r, (it) => [...it].length),
        await sc.runJob(r, (it) => [...it], [3, 0]),
        await fails(() => sc.runJob(r, () => 0, [4])),
      ];
    },
    want: [
      [2, 2, 2, 2],
      [
        [7, 8],
        [1, 2],
      ],
      true,
    ],
  },
  {
    rule: 'local properties reach tasks',
    run: async (sc) => {
      sc.setLocalProperty('team', 'blue');
      const seen = await sc
        .parallelize([1], 1)
        .map(() => TaskContext.get().getLocalProperty('team'))
        .collect();
      sc.setLocalProperty('team', null);
      return [seen, sc.getLocalProperty('team')];
    },
    want: [['blue'], null],
  },
  {
    rule: 'concurrent jobs share a shuffle',
    run: (sc) => {
      const r = sc
        .parallelize(seq(1, 100), 4)
        .map((x) => [x % 10, x])
        .reduceByKey((a, b) => a + b);
      return Promise.all([r.count(), r.values().sum(), r.lookup(3), r.keys().max()]);
    },
    want: [10, 5050, [480], 9],
  },
  {
    rule: 'closures made in a loop keep their own value',
    run: (sc) => {
      let r = sc.parallelize([0, 1], 2);
      for (let i = 1; i <= 30; i++) r = r.map((x) => x + i);
      return r.collect();
    },
    want: [465, 466],
  },
  {
    rule: 'every way of cancelling rejects the action',
    run: async (sc) => {
      const out = [];
      for (const how of ['group', 'tag', 'job', 'stage', 'all']) {
        const slow = sc.range(0, 400, 1, 1).map(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10));
        sc.setJobGroup(how, 'slow job');
        sc.addJobTag(how);
        const failed = fails(() => slow.count());
        sc.clearJobTags();
        sc.clearJobGroup();
        const job = await firstJob(sc, how);
        if (how === 'group') sc.cancelJobGroup(how);
        if (how === 'tag') sc.cancelJobsWithTag(how);
        if (how === 'job') sc.cancelJob(job.jobId);
        if (how === 'stage') sc.cancelStage(job.stageIds[0]);
        if (how === 'all') sc.cancelAllJobs();
        out.push(await failed);
      }
      return [out, await sc.parallelize([1], 1).count()];
    },
    want: [[true, true, true, true, true], 1],
  },
  {
    rule: 'job description, group and tags',
    run: (sc) => {
      sc.setJobGroup('g', 'first');
      sc.setJobDescription('second');
      sc.addJobTag('a');
      sc.addJobTag('b');
      sc.removeJobTag('a');
      const out = [
        sc.getLocalProperty('spark.jobGroup.id'),
        sc.getLocalProperty('spark.job.description'),
        [...sc.getJobTags()],
      ];
      sc.clearJobGroup();
      sc.clearJobTags();
      return [out, sc.getLocalProperty('spark.job.description'), [...sc.getJobTags()]];
    },
    want: [['g', 'second', ['b']], null, []],
  },
  {
    rule: 'getRDDStorageInfo',
    run: async (sc) => {
      const r = sc.parallelize(seq(1, 9), 3).setName('stored').persist(StorageLevel.DISK_ONLY);
      await r.count();
      const info = await until(async () =>
        (await sc.getRDDStorageInfo()).find((i) => i.id === r.id && i.numCachedPartitions === 3),
      );
      return [info.name, info.numPartitions, info.memSize, info.diskSize > 0];
    },
    want: ['stored', 3, 0, true],
  },
];
