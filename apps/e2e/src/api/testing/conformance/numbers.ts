import { fails, seq, type Case } from './tools.ts';

export const numbers: Case[] = [
  {
    rule: 'sum and mean',
    run: async (sc) => [
      await sc.parallelize([1.5, 2.5, -1], 5).sum(),
      await sc.parallelize([1.5, 2.5, -1], 5).mean(),
      await sc.parallelize([], 2).sum(),
    ],
    want: [3, 1, 0],
  },
  {
    rule: 'variances and deviations',
    run: async (sc) => {
      const r = sc.parallelize([2, 4, 4, 4, 5, 5, 7, 9], 3);
      return [
        await r.variance(),
        await r.stdev(),
        await r.popVariance(),
        await r.popStdev(),
        await r.sampleVariance(),
        await r.sampleStdev(),
      ];
    },
    want: [4, 2, 4, 2, 4.571428571428571, 2.138089935299395],
  },
  {
    rule: 'variance is stable far from zero',
    run: async (sc) =>
      Math.round(
        (await sc
          .parallelize([4, 7, 13, 16], 3)
          .map((x) => x + 1e9)
          .variance()) * 100,
      ) / 100,
    want: 22.5,
  },
  {
    rule: 'stats of nothing and of one value',
    run: async (sc) => {
      const s = await sc.parallelize([], 2).stats();
      return [
        s.count,
        s.mean,
        s.min,
        s.max,
        s.variance,
        await sc.parallelize([5], 2).variance(),
        await sc.parallelize([5], 2).sampleVariance(),
      ].map(String);
    },
    want: ['0', '0', 'Infinity', '-Infinity', 'NaN', '0', 'NaN'],
  },
  {
    rule: 'histogram by edges ignores values outside and NaN',
    run: (sc) => sc.parallelize([-1, 0, 0.99, 1, 9.99, 10, 50, 50.01, NaN], 3).histogram([0, 1, 10, 50]),
    want: [2, 2, 2],
  },
  { rule: 'histogram of equal values', run: (sc) => sc.parallelize([3, 3, 3], 2).histogram(5), want: [[3, 3], [3]] },
  {
    rule: 'histogram by count fails on nothing, NaN and infinity',
    run: async (sc) => [
      await fails(() => sc.parallelize([], 2).histogram(2)),
      await fails(() => sc.parallelize([1, NaN], 1).histogram(2)),
      await fails(() => sc.parallelize([1, Infinity], 2).histogram(2)),
    ],
    want: [true, true, true],
  },
  {
    rule: 'histogram with even and with infinite edges',
    run: async (sc) => [
      await sc.parallelize([0, 5, 9, 10, 11], 2).histogram([0, 5, 10], true),
      await sc.parallelize([-Infinity, -1, 0, Infinity], 2).histogram([-Infinity, 0, Infinity]),
    ],
    want: [
      [1, 3],
      [2, 2],
    ],
  },
  {
    rule: 'sumApprox and meanApprox are exact given time',
    run: async (sc) => {
      const r = sc.parallelize(seq(1, 10), 3);
      return [
        (await (await r.sumApprox(20000)).getFinalValue()).mean,
        (await (await r.meanApprox(20000)).getFinalValue()).mean,
      ];
    },
    want: [55, 5.5],
  },
];
