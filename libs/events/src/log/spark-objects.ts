// The objects that Spark's events are made of.
import type {
  AccumulableInfo,
  BlockManagerId,
  ExecutorMetrics,
  Properties,
  RddInfo,
  StageInfo,
  StorageLevelInfo,
  TaskEndReason,
  TaskInfo,
} from '../events.ts';
import { emptyTaskMetrics, type TaskMetrics } from '../task-metrics.ts';
import {
  boolean,
  converted,
  dictionary,
  integer,
  list,
  object,
  oneOf,
  optional,
  orElse,
  record,
  text,
  time,
  type Codec,
  type Fields,
  type JsonObject,
} from './codec.ts';

export const properties: Codec<Properties> = dictionary(text);
export const integerOrZero = orElse(integer, 0);
const flag = orElse(boolean, false);
const ids = orElse(list(integer), []);

// Spark's reader gives up on a whole log at port 0, or at an IPv6 address without brackets.
const NO_PORT = 1;
const blockPort = converted(
  integer,
  (port) => (port === NO_PORT ? 0 : port),
  (port) => port || NO_PORT,
);
const blockHost = converted(
  text,
  (host) => host,
  (host) => host.replace(/^[^[].*:.*/, '[$&]'),
);

export const blockManagerId: Codec<BlockManagerId> = record<BlockManagerId>({
  executorId: ['Executor ID', text],
  host: ['Host', blockHost],
  port: ['Port', blockPort],
});

export const storageLevel: Codec<StorageLevelInfo | undefined> = converted(
  record<StorageLevelInfo>({
    useDisk: ['Use Disk', boolean],
    useMemory: ['Use Memory', boolean],
    useOffHeap: ['Use Off Heap', flag],
    deserialized: ['Deserialized', boolean],
    replication: ['Replication', integer],
  }),
  (level) => (level.useDisk || level.useMemory ? level : undefined),
  (level) => level ?? { useDisk: false, useMemory: false, deserialized: false, replication: 1 },
);

type Scope = NonNullable<RddInfo['scope']>;
const scope = record<Scope>({ id: ['id', text], name: ['name', text] });

const rddInfo = record<RddInfo>(
  {
    id: ['RDD ID', integer],
    name: ['Name', text],
    scope: [
      'Scope',
      optional(
        converted(
          text,
          (json) => scope.read(JSON.parse(json)),
          (value) => JSON.stringify(scope.write(value)),
        ),
      ),
    ],
    callSite: ['Callsite', optional(text)],
    parentIds: ['Parent IDs', ids],
    storageLevel: ['Storage Level', storageLevel],
    numPartitions: ['Number of Partitions', integer],
  },
  { complete: (json) => Object.assign(json, { 'Number of Cached Partitions': 0, 'Memory Size': 0, 'Disk Size': 0 }) },
);

const namedAccumulables = list(
  record<AccumulableInfo>(
    {
      id: ['ID', integer],
      name: ['Name', orElse(text, '')],
      update: ['Update', optional(text)],
      value: ['Value', orElse(text, '')],
    },
    { complete: (json) => Object.assign(json, { Internal: false, 'Count Failed Values': false }) },
  ),
);

/** Spark lists its own metrics among the accumulators, and hides them again. */
export const accumulables: Codec<readonly AccumulableInfo[] | undefined> = {
  read(json) {
    const named = orElse(list(object), [])
      .read(json)
      .filter((entry) => entry.Internal !== true && entry.Metadata !== 'sql');
    return named.length > 0 ? namedAccumulables.read(named) : undefined;
  },
  write: (values) => namedAccumulables.write(values ?? []),
};

/** Spark's API gives a stage's accumulators in the order of a hash table that holds the hidden ones too. */
const stageAccumulables: typeof accumulables = {
  ...accumulables,
  read(json) {
    const named = accumulables.read(json);
    if (!named) return undefined;
    let buckets = 16;
    while ((json as unknown[]).length >= buckets * 0.75) buckets *= 2;
    const bucketOf = ({ id }: AccumulableInfo): number => (id ^ (id >>> 16)) & (buckets - 1);
    return named.toSorted((a, b) => bucketOf(a) - bucketOf(b) || a.id - b.id);
  },
};

export const stageInfo: Codec<StageInfo> = record<StageInfo>({
  stageId: ['Stage ID', integer],
  attemptId: ['Stage Attempt ID', integerOrZero],
  name: ['Stage Name', text],
  numTasks: ['Number of Tasks', integer],
  rdds: ['RDD Info', list(rddInfo)],
  parentIds: ['Parent IDs', ids],
  details: ['Details', optional(text)],
  submissionTime: ['Submission Time', optional(time)],
  completionTime: ['Completion Time', optional(time)],
  failureReason: ['Failure Reason', optional(text)],
  accumulables: ['Accumulables', stageAccumulables],
  resourceProfileId: ['Resource Profile Id', optional(integer)],
});

export const taskInfo: Codec<TaskInfo> = record<TaskInfo>(
  {
    taskId: ['Task ID', integer],
    index: ['Index', integer],
    attempt: ['Attempt', orElse(integer, 1)],
    partitionId: ['Partition ID', orElse(integer, -1)],
    launchTime: ['Launch Time', time],
    executorId: ['Executor ID', text],
    host: ['Host', text],
    locality: ['Locality', oneOf('PROCESS_LOCAL', 'NODE_LOCAL', 'NO_PREF', 'RACK_LOCAL', 'ANY')],
    speculative: ['Speculative', flag],
  },
  {
    complete(json) {
      json['Getting Result Time'] = json['Finish Time'] = 0;
      json.Failed = json.Killed = false;
    },
  },
);

export const taskMetrics: Codec<TaskMetrics> = record<TaskMetrics>(
  {
    executorDeserializeTime: ['Executor Deserialize Time', integer],
    executorDeserializeCpuTime: ['Executor Deserialize CPU Time', integerOrZero],
    executorRunTime: ['Executor Run Time', integer],
    executorCpuTime: ['Executor CPU Time', integerOrZero],
    peakExecutionMemory: ['Peak Execution Memory', integerOrZero],
    resultSize: ['Result Size', integer],
    gcTime: ['JVM GC Time', integer],
    resultSerializationTime: ['Result Serialization Time', integer],
    memoryBytesSpilled: ['Memory Bytes Spilled', integer],
    diskBytesSpilled: ['Disk Bytes Spilled', integer],
    shuffleRemoteBlocksFetched: ['Shuffle Read Metrics/Remote Blocks Fetched', integerOrZero],
    shuffleLocalBlocksFetched: ['Shuffle Read Metrics/Local Blocks Fetched', integerOrZero],
    shuffleFetchWaitTime: ['Shuffle Read Metrics/Fetch Wait Time', integerOrZero],
    shuffleRemoteBytesRead: ['Shuffle Read Metrics/Remote Bytes Read', integerOrZero],
    shuffleRemoteBytesReadToDisk: ['Shuffle Read Metrics/Remote Bytes Read To Disk', integerOrZero],
    shuffleLocalBytesRead: ['Shuffle Read Metrics/Local Bytes Read', integerOrZero],
    shuffleReadRecords: ['Shuffle Read Metrics/Total Records Read', integerOrZero],
    shuffleRemoteReqsDuration: ['Shuffle Read Metrics/Remote Requests Duration', integerOrZero],
    shuffleWriteBytes: ['Shuffle Write Metrics/Shuffle Bytes Written', integerOrZero],
    shuffleWriteTime: ['Shuffle Write Metrics/Shuffle Write Time', integerOrZero],
    shuffleWriteRecords: ['Shuffle Write Metrics/Shuffle Records Written', integerOrZero],
    inputBytes: ['Input Metrics/Bytes Read', integerOrZero],
    inputRecords: ['Input Metrics/Records Read', integerOrZero],
    outputBytes: ['Output Metrics/Bytes Written', integerOrZero],
    outputRecords: ['Output Metrics/Records Written', integerOrZero],
  },
  { blank: emptyTaskMetrics },
);

/** Checked in place, since every task of Spark's has two dozen of them. */
export const executorMetrics: Codec<ExecutorMetrics> = converted(
  object,
  (json) => {
    for (const name in json) integer.read(json[name]);
    return json as ExecutorMetrics;
  },
  (metrics) => metrics,
);

type ReasonKind = TaskEndReason['kind'];

const REASON_FIELDS: { [Kind in ReasonKind]: Fields<Omit<Extract<TaskEndReason, { kind: Kind }>, 'kind'>> } = {
  Success: {},
  Resubmitted: {},
  TaskResultLost: {},
  UnknownReason: {},
  ExceptionFailure: {
    className: ['Class Name', text],
    description: ['Description', orElse(text, '')],
    stack: ['Full Stack Trace', optional(text)],
  },
  FetchFailed: {
    address: ['Block Manager Address', optional(blockManagerId)],
    shuffleId: ['Shuffle ID', integer],
    mapId: ['Map ID', orElse(integer, -1)],
    mapIndex: ['Map Index', orElse(integer, -1)],
    reduceId: ['Reduce ID', integer],
    message: ['Message', orElse(text, 'Unknown reason')],
  },
  ExecutorLostFailure: {
    executorId: ['Executor ID', orElse(text, 'Unknown')],
    exitCausedByApp: ['Exit Caused By App', orElse(boolean, true)],
    lossReason: ['Loss Reason', optional(text)],
  },
  TaskKilled: { killReason: ['Kill Reason', orElse(text, 'unknown reason')] },
  TaskCommitDenied: {
    jobId: ['Job ID', orElse(integer, -1)],
    partitionId: ['Partition ID', orElse(integer, -1)],
    attempt: ['Attempt Number', orElse(integer, -1)],
  },
};

const reasonKind = oneOf(...(Object.keys(REASON_FIELDS) as ReasonKind[]));
const reasons = new Map(
  Object.entries(REASON_FIELDS).map(([kind, fields]) => [
    kind,
    record<JsonObject>({ kind: ['Reason', reasonKind], ...fields }),
  ]),
);

export const taskEndReason: Codec<TaskEndReason> = {
  read: (json) => reasons.get(reasonKind.read(object.read(json).Reason))!.read(json) as TaskEndReason,
  write: (reason) => reasons.get(reason.kind)!.write(reason),
};
