export { NotSerializableError, perProcess, type PerProcess, type PerProcessOptions } from '@firesteel/closures';
export type { ListenerEvent, SparkListener } from '@firesteel/events';
export { HashPartitioner, JobError, RangePartitioner, RDD, StorageLevel, TaskContext } from '@firesteel/rdd';
export type {
  Accumulator,
  ActionOptions,
  Bounded,
  Broadcast,
  CollectionAccumulator,
  FailedTask,
  NumberAccumulator,
  ObjectFileOptions,
  PartialResult,
  Partitioner,
  Partitioning,
  PartitionIterator,
  SourceDefinition,
  StatCounter,
} from '@firesteel/rdd';
export { InputError, OutputError } from '@firesteel/storage';
export type {
  CsvOptions,
  FieldType,
  FileOptions,
  JsonOptions,
  ParquetOptions,
  S3Options,
  SaveCsvOptions,
  SaveJsonOptions,
  SaveOptions,
  SaveParquetOptions,
  SaveTextOptions,
  ScalarType,
  Schema,
  TextOptions,
  WholeTextOptions,
} from '@firesteel/storage';
export type { PageRequest, UiPage, UiTab } from '@firesteel/ui';
export type { ContextOptions } from './application.ts';
export { SparkContext, type RddStorageInfo, type StatusTracker } from './spark-context.ts';
