/** The items of each array in turn. `yield*` in an async generator would take three promises for each. */
export function flattened<T>(arrays: AsyncGenerator<T[], undefined>): AsyncIterableIterator<T, undefined> {
  let items: T[] = [];
  let index = 0;
  let refill: Promise<IteratorResult<T, undefined>> | undefined;

  async function firstOfNext(): Promise<IteratorResult<T, undefined>> {
    items = [];
    try {
      for (let step; !(step = await arrays.next()).done;) {
        [items, index] = [step.value, 1];
        if (items.length > 0) return { done: false, value: items[0] };
      }
      return { done: true, value: undefined };
    } finally {
      refill = undefined;
    }
  }

  function next(): Promise<IteratorResult<T, undefined>> {
    // Several loops may share the iterator.
    if (refill) return refill.then(next, next);
    return index < items.length ? Promise.resolve({ done: false, value: items[index++] }) : (refill = firstOfNext());
  }

  return {
    next,
    async return() {
      await arrays.return(undefined);
      items = [];
      return { done: true, value: undefined };
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
