import { recordCodec } from '@firesteel/closures';
import { decodeRecords, encodeRecords } from '@firesteel/records';
import { expect, test } from 'vitest';
import { JobError, type Action } from './engine.ts';
import { takeFrom } from './jobs.ts';
import type { RddNode } from './node.ts';

/** Each partition holds one record. A recovery changes them all before each of the first `changes` continuing jobs. */
function recovering(changes: number, kind: JobError['kind'] = 'inputChanged') {
  let version = 0;
  return {
    async runJob(request) {
      if (request.continues && version < changes) throw new JobError(kind, `change ${++version}`);
      for (const [index, partition] of request.partitions.entries()) {
        request.onResult(index, encodeRecords([`${version}.${partition}`], recordCodec));
      }
    },
    decode: (bytes, records) => void decodeRecords(bytes, recordCodec, records),
  } as Action;
}

const take = (action: Action) => takeFrom(action, { numPartitions: 8 } as RddNode, 3);

test('take starts over when its data changes between two of its jobs', async () => {
  expect(await take(recovering(2))).toEqual(['2.0', '2.1', '2.2']);
});

test('it gives up on data that keeps changing, and at any other failure', async () => {
  await expect(take(recovering(Infinity))).rejects.toThrow('change 4');
  await expect(take(recovering(1, 'cancelled'))).rejects.toThrow('change 1');
});
