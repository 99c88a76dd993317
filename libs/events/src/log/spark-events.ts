// Events to and from the lines of Spark's event log.
import type {
  BlockManagerAdded,
  EventOf,
  EventType,
  Excluded,
  ExecutorMetricsUpdate,
  JobEnd,
  ListenerEvent,
  ResourceProfileAdded,
  Unexcluded,
} from '../events.ts';
import { taskOutcome } from '../task-outcome.ts';
import {
  converted,
  decimal,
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
import {
  accumulables,
  blockManagerId,
  executorMetrics,
  integerOrZero,
  properties,
  stageInfo,
  storageLevel,
  taskEndReason,
  taskInfo,
  taskMetrics,
} from './spark-objects.ts';

const codecByName = new Map<string, Codec<ListenerEvent>>();
const nameByType = new Map<EventType, string>();

/** Defines an event whose name in Spark is its type behind `SparkListener`, unless another is given. */
function define<Type extends EventType>(
  type: Type,
  fields: Fields<Omit<EventOf<Type>, 'type'>>,
  complete?: (json: JsonObject, event: EventOf<Type>) => void,
  name = `SparkListener${type[0].toUpperCase()}${type.slice(1)}`,
): void {
  const codec = record(fields as Fields<EventOf<Type>>, { complete, blank: () => ({ type }) as EventOf<Type> });
  codecByName.set(name, codec as Codec<ListenerEvent>);
  nameByType.set(type, name);
}

const propertiesOrNone = orElse(properties, {});
const timestamp: [string, Codec<number>] = ['Timestamp', time];
const stageAttempt: Fields<{ stageId: number; stageAttemptId: number }> = {
  stageId: ['Stage ID', integer],
  stageAttemptId: ['Stage Attempt ID', integerOrZero],
};

define('logStart', { version: ['Spark Version', text] });
define('applicationStart', {
  appName: ['App Name', text],
  appId: ['App ID', text],
  time: timestamp,
  user: ['User', text],
  attemptId: ['App Attempt ID', optional(text)],
  driverLogs: ['Driver Logs', optional(properties)],
});
define('applicationEnd', { time: timestamp, exitCode: ['ExitCode', optional(integer)] });
define('environmentUpdate', {
  runtime: ['JVM Information', properties],
  sparkProperties: ['Spark Properties', properties],
  hadoopProperties: ['Hadoop Properties', propertiesOrNone],
  systemProperties: ['System Properties', properties],
  metricsProperties: ['Metrics Properties', propertiesOrNone],
  classpathEntries: ['Classpath Entries', propertiesOrNone],
});

define(
  'jobStart',
  {
    jobId: ['Job ID', integer],
    time: ['Submission Time', time],
    stages: ['Stage Infos', list(stageInfo)],
    properties: ['Properties', propertiesOrNone],
  },
  (json, { stages }) => (json['Stage IDs'] = stages.map(({ stageId }) => stageId)),
);

const jobResult = converted(
  record<{ result: 'JobSucceeded' | 'JobFailed'; message?: string }>({
    result: ['Result', oneOf('JobSucceeded', 'JobFailed')],
    message: ['Exception/Message', optional(text)],
  }),
  ({ result, message = '' }): JobEnd['failure'] => (result === 'JobFailed' ? { message } : undefined),
  (failure) => ({ result: failure ? ('JobFailed' as const) : ('JobSucceeded' as const), ...failure }),
);
define('jobEnd', { jobId: ['Job ID', integer], time: ['Completion Time', time], failure: ['Job Result', jobResult] });
define('stageSubmitted', { stage: ['Stage Info', stageInfo], properties: ['Properties', propertiesOrNone] });
define('stageCompleted', { stage: ['Stage Info', stageInfo] });
define('taskStart', { ...stageAttempt, task: ['Task Info', taskInfo] });

const timeUnlessZero = converted(
  orElse(time, 0),
  (value) => value || undefined,
  (value) => value ?? 0,
);
define(
  'taskEnd',
  {
    ...stageAttempt,
    taskType: ['Task Type', oneOf('ShuffleMapTask', 'ResultTask')],
    reason: ['Task End Reason', taskEndReason],
    task: ['Task Info', taskInfo],
    time: ['Task Info/Finish Time', time],
    gettingResultTime: ['Task Info/Getting Result Time', timeUnlessZero],
    accumulables: ['Task Info/Accumulables', accumulables],
    executorMetrics: ['Task Executor Metrics', optional(executorMetrics)],
    metrics: ['Task Metrics', optional(taskMetrics)],
  },
  (json, { reason }) => {
    const info = json['Task Info'] as JsonObject;
    const outcome = reason.kind === 'Resubmitted' ? 'SUCCESS' : taskOutcome(reason);
    info.Failed = outcome === 'FAILED';
    info.Killed = outcome === 'KILLED';
  },
);

define('executorAdded', {
  time: timestamp,
  executorId: ['Executor ID', text],
  host: ['Executor Info/Host', text],
  totalCores: ['Executor Info/Total Cores', integer],
  logUrls: ['Executor Info/Log Urls', propertiesOrNone],
  attributes: ['Executor Info/Attributes', optional(properties)],
  resourceProfileId: ['Executor Info/Resource Profile Id', optional(integer)],
});
define('executorRemoved', { time: timestamp, executorId: ['Executor ID', text], reason: ['Removed Reason', text] });
define(
  'blockManagerAdded',
  {
    blockManager: ['Block Manager ID', blockManagerId],
    maxMemory: ['Maximum Memory', integer],
    time: timestamp,
    maxOffHeapMemory: ['Maximum Offheap Memory', integerOrZero],
  },
  (json, { maxMemory, maxOffHeapMemory = 0 }: BlockManagerAdded) =>
    (json['Maximum Onheap Memory'] = Math.round(maxMemory - maxOffHeapMemory)),
);
define('blockUpdated', {
  blockManager: ['Block Updated Info/Block Manager ID', blockManagerId],
  blockId: ['Block Updated Info/Block ID', text],
  storageLevel: ['Block Updated Info/Storage Level', storageLevel],
  memorySize: ['Block Updated Info/Memory Size', integer],
  diskSize: ['Block Updated Info/Disk Size', integer],
});
define('unpersistRdd', { rddId: ['RDD ID', integer] }, undefined, 'SparkListenerUnpersistRDD');

const resource: Fields<ResourceProfileAdded['taskResources'][string]> = {
  resourceName: ['Resource Name', text],
  amount: ['Amount', decimal],
};
const executorResource = record<ResourceProfileAdded['executorResources'][string]>({
  ...resource,
  discoveryScript: ['Discovery Script', text],
  vendor: ['Vendor', text],
});
define('resourceProfileAdded', {
  id: ['Resource Profile Id', integer],
  executorResources: ['Executor Resource Requests', dictionary(executorResource)],
  taskResources: [
    'Task Resource Requests',
    dictionary(record<ResourceProfileAdded['taskResources'][string]>(resource)),
  ],
});

const stagePeaks = record<ExecutorMetricsUpdate['updates'][number]>({
  ...stageAttempt,
  executorMetrics: ['Executor Metrics', executorMetrics],
});
define('executorMetricsUpdate', {
  executorId: ['Executor ID', text],
  updates: ['Executor Metrics Updated', orElse(list(stagePeaks), [])],
});

const readerByName = new Map<string, (json: JsonObject) => ListenerEvent>([
  ...codecByName.entries().map(([name, codec]) => [name, (json: JsonObject) => codec.read(json)] as const),
  [
    'SparkListenerStageExecutorMetrics',
    (json) => ({
      type: 'executorMetricsUpdate',
      executorId: text.read(json['Executor ID']),
      updates: [stagePeaks.read(json)],
    }),
  ],
]);

// Spark has six events for exclusions, which it writes under their class and field names.
const SCHEDULER_EVENT = 'org.apache.spark.scheduler.SparkListener';

function exclusionToJson(event: Excluded | Unexcluded): JsonObject {
  const { failures, stage } = event as Partial<Excluded>;
  const action = event.type === 'unexcluded' ? 'Unexcluded' : stage ? 'ExcludedForStage' : 'Excluded';
  const [subject, target] =
    'host' in event.target
      ? ['Node', { hostId: event.target.host, executorFailures: failures }]
      : ['Executor', { executorId: event.target.executorId, taskFailures: failures }];
  const where = stage && { stageId: stage.stageId, stageAttemptId: stage.attemptId };
  return { Event: SCHEDULER_EVENT + subject + action, time: time.write(event.time), ...target, ...where };
}

function exclusionFromJson(json: JsonObject): Excluded | Unexcluded {
  const target = 'hostId' in json ? { host: text.read(json.hostId) } : { executorId: text.read(json.executorId) };
  const failures = optional(integer).read(json.taskFailures ?? json.executorFailures);
  if (failures === undefined) return { type: 'unexcluded', time: time.read(json.time), target };
  const event: Excluded = { type: 'excluded', time: time.read(json.time), target, failures };
  if ('stageId' in json)
    event.stage = { stageId: integer.read(json.stageId), attemptId: integer.read(json.stageAttemptId) };
  return event;
}

for (const subject of ['Executor', 'Node']) {
  for (const action of ['Excluded', 'ExcludedForStage', 'Unexcluded']) {
    readerByName.set(SCHEDULER_EVENT + subject + action, exclusionFromJson);
  }
}

/** One line of an event log, without its line end. */
export function encodeEvent(event: ListenerEvent): string {
  if (event.type === 'excluded' || event.type === 'unexcluded') return JSON.stringify(exclusionToJson(event));
  const name = nameByType.get(event.type)!;
  // Spark lists an application only if `Event` comes first.
  return `{"Event":"${name}",${JSON.stringify(codecByName.get(name)!.write(event)).slice(1)}`;
}

/** The event on a line, or undefined for a kind that Firesteel does not use. Throws if the line is damaged. */
export function decodeEvent(line: string): ListenerEvent | undefined {
  const json = object.read(JSON.parse(line));
  if (typeof json.Event !== 'string') throw new Error('it names no event');
  try {
    return readerByName.get(json.Event)?.(json);
  } catch (error) {
    throw new Error(`${json.Event} ${(error as Error).message}`);
  }
}
