let copiesMade = 0;

/** A copy of a function, or of its text, for which V8 keeps its own feedback. It may use only its parameters and globals. */
export function ownCopy<F extends Function>(original: F | string): F {
  // The comment keeps V8 from finding the text in its cache.
  // oxlint-disable-next-line no-eval
  return (0, eval)(`'use strict';(${original.toString()})//# sourceURL=firesteel:operator-${copiesMade++}`) as F;
}
