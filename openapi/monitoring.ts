// The description of the monitoring API. Tests check the server's answers and Apache Spark's against it.
import { z } from 'zod';

const registry = z.registry<{ id: string }>();
const named = <Schema extends z.ZodType>(id: string, schema: Schema): Schema => {
  registry.add(schema, { id });
  return schema;
};

/** Fields of one type, by their names with white space between. */
function each<Schema extends z.ZodType>(schema: Schema, names: string): Record<string, Schema> {
  return Object.fromEntries(
    names
      .trim()
      .split(/\s+/)
      .map((name) => [name, schema]),
  );
}

const JOB_STATUSES = ['RUNNING', 'SUCCEEDED', 'FAILED', 'UNKNOWN'];
const STAGE_STATUSES = ['ACTIVE', 'COMPLETE', 'FAILED', 'PENDING', 'SKIPPED'];
const TASK_STATUSES = ['RUNNING', 'SUCCESS', 'FAILED', 'KILLED', 'UNKNOWN'];

const object = z.strictObject;
const [number, text, flag] = [z.number(), z.string(), z.boolean()];
const numbers = z.array(number);
const texts = z.record(text, text);
const time = named('Time', text.regex(/GMT$/).describe('Such as 2027-01-05T15:55:02.949GMT.'));
const counts = z.record(text, number);
const peaks = named(
  'ExecutorMetrics',
  z.record(text, number).describe('Peaks by name, in logs of Apache Spark.'),
).optional();

const COMMON_METRICS = `executorDeserializeTime executorDeserializeCpuTime executorRunTime executorCpuTime resultSize
  jvmGcTime resultSerializationTime memoryBytesSpilled diskBytesSpilled peakExecutionMemory`;
const FETCH_METRICS =
  'remoteBlocksFetched localBlocksFetched fetchWaitTime remoteBytesRead remoteBytesReadToDisk remoteReqsDuration';
const EXECUTOR_TOTALS = `taskTime failedTasks succeededTasks killedTasks inputBytes inputRecords outputBytes outputRecords
  shuffleRead shuffleReadRecords shuffleWrite shuffleWriteRecords memoryBytesSpilled diskBytesSpilled`;

const metricsOf = (value: z.ZodType): z.ZodRawShape => ({
  ...each(value, COMMON_METRICS),
  inputMetrics: object(each(value, 'bytesRead recordsRead')),
  outputMetrics: object(each(value, 'bytesWritten recordsWritten')),
});

const attempt = named(
  'ApplicationAttempt',
  object({
    attemptId: text.optional(),
    ...each(time, 'startTime endTime lastUpdated'),
    ...each(number, 'duration startTimeEpoch endTimeEpoch lastUpdatedEpoch'),
    ...each(text, 'sparkUser appSparkVersion'),
    completed: flag,
  }),
);
const application = named('Application', object({ id: text, name: text, attempts: z.array(attempt) }));

const job = named(
  'Job',
  object({
    name: text,
    ...each(text.optional(), 'description jobGroup'),
    submissionTime: time,
    completionTime: time.optional(),
    stageIds: numbers,
    jobTags: z.array(text),
    status: z.enum(JOB_STATUSES),
    ...each(
      number,
      `jobId numTasks numActiveTasks numCompletedTasks numSkippedTasks numFailedTasks numKilledTasks
    numCompletedIndices numActiveStages numCompletedStages numSkippedStages numFailedStages`,
    ),
    killedTasksSummary: counts,
  }),
);

const accumulators = z.array(
  named('Accumulator', object({ id: number, name: text, update: text.optional(), value: text })),
);

const taskMetrics = named(
  'TaskMetrics',
  object({
    ...metricsOf(number),
    shuffleReadMetrics: object({
      ...each(number, `${FETCH_METRICS} localBytesRead recordsRead`),
      shufflePushReadMetrics: counts,
    }),
    shuffleWriteMetrics: object(each(number, 'bytesWritten writeTime recordsWritten')),
  }).describe('CPU times and the shuffle write time are nanoseconds, other times milliseconds, and sizes bytes.'),
);

const task = named(
  'Task',
  object({
    ...each(number, 'taskId index attempt partitionId duration schedulerDelay gettingResultTime'),
    ...each(text, 'executorId host taskLocality'),
    launchTime: time,
    resultFetchStart: time.optional(),
    status: z.enum(TASK_STATUSES),
    speculative: flag,
    accumulatorUpdates: accumulators,
    errorMessage: text.optional(),
    taskMetrics: taskMetrics.optional(),
    executorLogs: texts,
  }),
);

const taskSummary = named(
  'TaskSummary',
  object({
    ...each(numbers, 'quantiles duration gettingResultTime schedulerDelay'),
    ...metricsOf(numbers),
    shuffleReadMetrics: object({
      ...each(numbers, `${FETCH_METRICS} readBytes readRecords totalBlocksFetched`),
      shufflePushReadMetricsDist: z.record(text, numbers),
    }),
    shuffleWriteMetrics: object(each(numbers, 'writeBytes writeRecords writeTime')),
  }).describe('Each metric has one value for each quantile.'),
);

const stageExecutor = named(
  'StageExecutor',
  object({
    ...each(number, EXECUTOR_TOTALS),
    ...each(flag, 'isBlacklistedForStage isExcludedForStage'),
    peakMemoryMetrics: peaks,
  }),
);

const stage = named(
  'Stage',
  object({
    status: z.enum(STAGE_STATUSES),
    ...each(
      number,
      `stageId attemptId numTasks numActiveTasks numCompleteTasks numFailedTasks numKilledTasks
    numCompletedIndices ${COMMON_METRICS} inputBytes inputRecords outputBytes outputRecords shuffleRemoteBlocksFetched
    shuffleLocalBlocksFetched shuffleFetchWaitTime shuffleRemoteBytesRead shuffleRemoteBytesReadToDisk
    shuffleLocalBytesRead shuffleReadBytes shuffleReadRecords shuffleRemoteReqsDuration shuffleWriteBytes
    shuffleWriteTime shuffleWriteRecords shuffleCorruptMergedBlockChunks shuffleMergedFetchFallbackCount
    shuffleMergedRemoteBlocksFetched shuffleMergedLocalBlocksFetched shuffleMergedRemoteChunksFetched
    shuffleMergedLocalChunksFetched shuffleMergedRemoteBytesRead shuffleMergedLocalBytesRead
    shuffleMergedRemoteReqsDuration shuffleMergersCount resourceProfileId`,
    ),
    ...each(time.optional(), 'submissionTime firstTaskLaunchedTime completionTime'),
    ...each(text, 'name details schedulingPool'),
    ...each(text.optional(), 'description failureReason'),
    rddIds: numbers,
    accumulatorUpdates: accumulators,
    killedTasksSummary: counts,
    isShufflePushEnabled: flag,
    peakExecutorMetrics: peaks,
    tasks: z.record(text, task).optional(),
    executorSummary: z.record(text, stageExecutor).optional(),
    speculationSummary: object(
      each(number, 'numTasks numActiveTasks numCompletedTasks numFailedTasks numKilledTasks'),
    ).optional(),
    taskMetricsDistributions: taskSummary.optional(),
    executorMetricsDistributions: object({
      ...each(numbers, `quantiles ${EXECUTOR_TOTALS}`),
      peakMemoryMetrics: z.record(text, numbers),
    }).optional(),
  }),
);

const executor = named(
  'Executor',
  object({
    ...each(text, 'id hostPort'),
    ...each(flag, 'isActive isBlacklisted isExcluded'),
    ...each(
      number,
      `rddBlocks memoryUsed diskUsed totalCores maxTasks activeTasks failedTasks completedTasks totalTasks
    totalDuration totalGCTime totalInputBytes totalShuffleRead totalShuffleWrite maxMemory resourceProfileId`,
    ),
    addTime: time,
    removeTime: time.optional(),
    removeReason: text.optional(),
    ...each(texts, 'executorLogs attributes'),
    ...each(numbers, 'blacklistedInStages excludedInStages'),
    resources: object({}),
    memoryMetrics: object(
      each(
        number,
        'usedOnHeapStorageMemory usedOffHeapStorageMemory totalOnHeapStorageMemory totalOffHeapStorageMemory',
      ),
    ).optional(),
    peakMemoryMetrics: peaks,
  }),
);

const thread = named(
  'Thread',
  object({
    threadId: number.describe("The task process's id."),
    threadName: text,
    threadState: z.enum(['RUNNABLE', 'WAITING']),
    stackTrace: object({ elems: z.array(text) }),
    error: text.optional(),
  }),
);

const environment = named(
  'Environment',
  object({
    runtime: texts,
    ...each(
      z.array(z.array(text).length(2)),
      'sparkProperties hadoopProperties systemProperties metricsProperties classpathEntries',
    ),
    resourceProfiles: z.array(
      object({
        id: number,
        executorResources: z.record(
          text,
          object({ amount: number, ...each(text, 'resourceName discoveryScript vendor') }),
        ),
        taskResources: z.record(text, object({ resourceName: text, amount: number })),
      }),
    ),
  }),
);

const rdd = named(
  'Rdd',
  object({
    ...each(number, 'id numPartitions numCachedPartitions memoryUsed diskUsed'),
    ...each(text, 'name storageLevel'),
    dataDistribution: z
      .array(
        object({
          address: text,
          ...each(
            number,
            `memoryUsed memoryRemaining diskUsed onHeapMemoryUsed offHeapMemoryUsed onHeapMemoryRemaining
      offHeapMemoryRemaining`,
          ),
        }),
      )
      .optional(),
    partitions: z.array(
      object({
        ...each(text, 'blockName storageLevel'),
        ...each(number, 'memoryUsed diskUsed'),
        executors: z.array(text),
      }),
    ),
  }),
);

const version = named('Version', object({ spark: text }));

const SCHEMAS = '#/components/schemas/';
const one = (schema: z.ZodType): object => ({ $ref: SCHEMAS + registry.get(schema)!.id });
const many = (schema: z.ZodType): object => ({ type: 'array', items: one(schema) });

const query = (name: string, description: string, schema: object): object => ({
  name,
  in: 'query',
  description,
  schema,
});
const statuses = (name: string, values: string[]): object =>
  query(name, 'Only these statuses, in any case.', { type: 'array', items: { type: 'string', enum: values } });
const whole = (name: string, description: string): object => query(name, description, { type: 'integer', minimum: 0 });
const quantiles = query('quantiles', 'Numbers from 0 to 1, with commas between.', { type: 'string' });
const stageOptions = (details: boolean): object[] => [
  query('details', 'Whether to include tasks and executors.', { type: 'boolean', default: details }),
  statuses('taskStatus', TASK_STATUSES),
  query('withSummaries', 'Whether to include quantiles of tasks and executors.', { type: 'boolean', default: false }),
  quantiles,
];
const dates = ['minDate', 'maxDate', 'minEndDate', 'maxEndDate'].map((name) =>
  query(name, 'Such as 2027-01-05 or 2027-01-05T15:55:02.949GMT.', { type: 'string' }),
);

const APP = '/applications/{appId}';
const STAGE = `${APP}/stages/{stageId}/{stageAttemptId}`;

const OPERATIONS: [id: string, path: string, summary: string, schema: object | undefined, parameters?: object[]][] = [
  ['getVersion', '/version', 'The release of Spark whose API this is', one(version)],
  [
    'listApplications',
    '/applications',
    'Applications, those that ended last first',
    many(application),
    [statuses('status', ['COMPLETED', 'RUNNING']), ...dates, whole('limit', 'At most so many.')],
  ],
  ['getApplication', APP, 'One application', one(application)],
  ['listJobs', `${APP}/jobs`, 'Jobs, newest first', many(job), [statuses('status', JOB_STATUSES)]],
  ['getJob', `${APP}/jobs/{jobId}`, 'One job', one(job)],
  [
    'listStages',
    `${APP}/stages`,
    'Stage attempts, newest first',
    many(stage),
    [statuses('status', STAGE_STATUSES), ...stageOptions(false)],
  ],
  ['listStageAttempts', `${APP}/stages/{stageId}`, "One stage's attempts", many(stage), stageOptions(true)],
  ['getStageAttempt', STAGE, 'One stage attempt', one(stage), stageOptions(true)],
  ['getTaskSummary', `${STAGE}/taskSummary`, 'Quantiles of task metrics', one(taskSummary), [quantiles]],
  [
    'listTasks',
    `${STAGE}/taskList`,
    'A page of tasks',
    many(task),
    [
      whole('offset', 'Tasks to skip.'),
      whole('length', 'Tasks to give; 20 by default.'),
      query('sortBy', 'The order.', { type: 'string', enum: ['ID', 'runtime', '-runtime'] }),
      statuses('status', TASK_STATUSES),
    ],
  ],
  ['listExecutors', `${APP}/executors`, 'Active executors', many(executor)],
  ['listAllExecutors', `${APP}/allexecutors`, 'Active and removed executors', many(executor)],
  [
    'getThreadDump',
    `${APP}/executors/{executorId}/threads`,
    "The stacks of a running executor's task processes",
    many(thread),
  ],
  ['getEnvironment', `${APP}/environment`, 'Settings, redacted', one(environment)],
  ['listRdds', `${APP}/storage/rdd`, 'Cached RDDs', many(rdd)],
  ['getRdd', `${APP}/storage/rdd/{rddId}`, 'One persisted RDD', one(rdd)],
  ['downloadLogs', `${APP}/logs`, 'The event log as a zip file, from history only', undefined],
];

function operation([operationId, path, summary, schema, parameters = []]: (typeof OPERATIONS)[number]): object {
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: name === 'appId' || name === 'executorId' ? 'string' : 'integer' },
  }));
  const content = schema ? { 'application/json': { schema } } : { 'application/octet-stream': {} };
  const responses = { 200: { description: summary, content }, '4XX': { $ref: '#/components/responses/Refusal' } };
  return { operationId, summary, parameters: [...inPath, ...parameters], responses };
}

export function monitoringDocument(): object {
  const { schemas } = z.toJSONSchema(registry, { uri: (id) => SCHEMAS + id });
  for (const schema of Object.values(schemas)) {
    delete schema.$schema;
    delete schema.$id;
  }
  const refusal =
    '400 for a bad parameter, 401 without a token, 403 for a foreign Host or Origin, 404 for an unknown id.';
  return {
    openapi: '3.1.0',
    info: {
      title: 'Firesteel monitoring API',
      version: '1',
      description:
        "Apache Spark's monitoring API, served by a running application's UI and by the history server. " +
        'For an application with several attempts, the number of one may follow its id in any path.',
    },
    servers: [
      { url: 'http://127.0.0.1:4040/api/v1', description: 'A running application' },
      { url: 'http://127.0.0.1:18080/api/v1', description: 'The history server' },
    ],
    security: [{ token: [] }],
    paths: Object.fromEntries(OPERATIONS.map((entry) => [entry[1], { get: operation(entry) }])),
    components: {
      schemas,
      responses: { Refusal: { description: refusal, content: { 'text/plain': { schema: { type: 'string' } } } } },
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
    },
  };
}
