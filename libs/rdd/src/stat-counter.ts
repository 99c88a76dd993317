/** The count, mean, extremes and spread of numbers. */
export interface StatCounter {
  count: number;
  sum: number;
  mean: number;
  min: number;
  max: number;
  /** Of the population, as is `stdev`. */
  variance: number;
  stdev: number;
  popVariance: number;
  popStdev: number;
  sampleVariance: number;
  sampleStdev: number;
}

/** Distances from the mean stay precise far from zero, where a sum of squares would not. */
export interface Moments {
  count: number;
  sum: number;
  mean: number;
  squaredDistances: number;
  min: number;
  max: number;
}

export function noMoments(): Moments {
  return { count: 0, sum: 0, mean: 0, squaredDistances: 0, min: Infinity, max: -Infinity };
}

export function addToMoments(moments: Moments, value: number): Moments {
  const distance = value - moments.mean;
  moments.sum += value;
  moments.mean += distance / ++moments.count;
  moments.squaredDistances += distance * (value - moments.mean);
  moments.min = Math.min(moments.min, value);
  moments.max = Math.max(moments.max, value);
  return moments;
}

export function mergeMoments(a: Moments, b: Moments): Moments {
  if (a.count === 0 || b.count === 0) return a.count === 0 ? b : a;
  const count = a.count + b.count;
  const distance = b.mean - a.mean;
  return {
    count,
    sum: a.sum + b.sum,
    mean: a.mean + (distance * b.count) / count,
    squaredDistances: a.squaredDistances + b.squaredDistances + (distance * distance * a.count * b.count) / count,
    min: Math.min(a.min, b.min),
    max: Math.max(a.max, b.max),
  };
}

export function statsOf({ count, sum, mean, min, max, squaredDistances }: Moments): StatCounter {
  const variance = squaredDistances / count;
  const sampleVariance = count > 1 ? squaredDistances / (count - 1) : NaN;
  const stdev = Math.sqrt(variance);
  return {
    count,
    sum,
    // A running mean turns NaN at the first infinity.
    mean: Number.isFinite(mean) ? mean : sum / count,
    min,
    max,
    variance,
    stdev,
    popVariance: variance,
    popStdev: stdev,
    sampleVariance,
    sampleStdev: Math.sqrt(sampleVariance),
  };
}
