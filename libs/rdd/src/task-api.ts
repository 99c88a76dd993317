import { NotSerializableError, perProcess, registerApi } from '@firesteel/closures';
import { InputError, OutputError } from '@firesteel/storage';
import { JobError } from './engine.ts';
import { HashPartitioner } from './partitioner.ts';
import { RangePartitioner } from './range-partitioner.ts';
import { StorageLevel } from './storage-level.ts';
import { TaskContext } from './task-context.ts';

/** Lets the exports that tasks may use travel by name. The driver and each slot call it. */
export function registerTaskApi(): void {
  registerApi({
    HashPartitioner,
    InputError,
    JobError,
    NotSerializableError,
    OutputError,
    perProcess,
    RangePartitioner,
    StorageLevel,
    TaskContext,
  });
}
