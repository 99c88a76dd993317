/** Answers from the partitions that have finished so far. */
import { statsOf, type Moments } from './stat-counter.ts';

/** An estimate, and an interval that holds the true value with the given confidence. */
export interface Bounded {
  mean: number;
  confidence: number;
  low: number;
  high: number;
}

export interface PartialResult<R> {
  /** The estimate at the timeout. */
  initialValue: R;
  isInitialValueFinal: boolean;
  /** The exact answer; the job goes on after the timeout. */
  getFinalValue(): Promise<R>;
}

/** How many standard deviations to each side of the mean cover this share of a normal distribution. */
function deviationsFor(confidence: number): number {
  const step = 1e-3;
  let deviations = 0;
  for (let covered = 0; covered < confidence && deviations < 9; deviations += step) {
    covered += step * Math.sqrt(2 / Math.PI) * Math.exp(-((deviations + step / 2) ** 2) / 2);
  }
  return deviations;
}

export class Estimator {
  readonly #done: number;
  readonly #confidence: number;
  readonly #deviations: number;

  /** `done` is the share of the partitions that have reported. */
  constructor(done: number, confidence: number) {
    this.#done = done;
    this.#confidence = confidence;
    this.#deviations = deviationsFor(confidence);
  }

  /** Takes each record to have been seen with the chance `done`. */
  count(seen: number): Bounded {
    const estimate = this.#bounded(seen / this.#done, (seen * (1 - this.#done)) / this.#done ** 2, seen > 0);
    return { ...estimate, low: Math.max(estimate.low, seen) };
  }

  sum({ count, sum, mean, squaredDistances }: Moments): Bounded {
    const squares = squaredDistances + count * mean * mean;
    return this.#bounded(sum / this.#done, (squares * (1 - this.#done)) / this.#done ** 2, count > 0);
  }

  mean(moments: Moments): Bounded {
    const { mean, sampleVariance, count } = statsOf(moments);
    return this.#bounded(mean, (sampleVariance / count) * (1 - this.#done), count > 1);
  }

  #bounded(mean: number, variance: number, hasEvidence: boolean): Bounded {
    if (this.#done === 1) return { mean, confidence: 1, low: mean, high: mean };
    if (!hasEvidence) return { mean: mean || 0, confidence: 0, low: -Infinity, high: Infinity };
    const margin = this.#deviations * Math.sqrt(variance);
    return { mean, confidence: this.#confidence, low: mean - margin, high: mean + margin };
  }
}
