/**
 * What one task attempt measured, in Spark's units: `…CpuTime` and `shuffleWriteTime` are nanoseconds, other times are
 * milliseconds, sizes are bytes.
 */
export type TaskMetrics = ReturnType<typeof emptyTaskMetrics>;
export type MetricName = keyof TaskMetrics;

// oxlint-disable-next-line typescript/explicit-function-return-type -- the literal is the one list of metrics
export function emptyTaskMetrics() {
  return {
    executorDeserializeTime: 0,
    executorDeserializeCpuTime: 0,
    executorRunTime: 0,
    executorCpuTime: 0,
    resultSize: 0,
    gcTime: 0,
    resultSerializationTime: 0,
    memoryBytesSpilled: 0,
    diskBytesSpilled: 0,
    peakExecutionMemory: 0,
    inputBytes: 0,
    inputRecords: 0,
    outputBytes: 0,
    outputRecords: 0,
    shuffleRemoteBlocksFetched: 0,
    shuffleLocalBlocksFetched: 0,
    shuffleFetchWaitTime: 0,
    shuffleRemoteBytesRead: 0,
    shuffleRemoteBytesReadToDisk: 0,
    shuffleLocalBytesRead: 0,
    shuffleReadRecords: 0,
    shuffleRemoteReqsDuration: 0,
    shuffleWriteBytes: 0,
    shuffleWriteTime: 0,
    shuffleWriteRecords: 0,
  };
}

/** Adds one task's metrics to a total. It runs for every task, and a loop over the names costs ten times as much. */
export function addTaskMetrics(total: TaskMetrics, task: Readonly<TaskMetrics>): void {
  total.executorDeserializeTime += task.executorDeserializeTime;
  total.executorDeserializeCpuTime += task.executorDeserializeCpuTime;
  total.executorRunTime += task.executorRunTime;
  total.executorCpuTime += task.executorCpuTime;
  total.resultSize += task.resultSize;
  total.gcTime += task.gcTime;
  total.resultSerializationTime += task.resultSerializationTime;
  total.memoryBytesSpilled += task.memoryBytesSpilled;
  total.diskBytesSpilled += task.diskBytesSpilled;
  total.peakExecutionMemory += task.peakExecutionMemory;
  total.inputBytes += task.inputBytes;
  total.inputRecords += task.inputRecords;
  total.outputBytes += task.outputBytes;
  total.outputRecords += task.outputRecords;
  total.shuffleRemoteBlocksFetched += task.shuffleRemoteBlocksFetched;
  total.shuffleLocalBlocksFetched += task.shuffleLocalBlocksFetched;
  total.shuffleFetchWaitTime += task.shuffleFetchWaitTime;
  total.shuffleRemoteBytesRead += task.shuffleRemoteBytesRead;
  total.shuffleRemoteBytesReadToDisk += task.shuffleRemoteBytesReadToDisk;
  total.shuffleLocalBytesRead += task.shuffleLocalBytesRead;
  total.shuffleReadRecords += task.shuffleReadRecords;
  total.shuffleRemoteReqsDuration += task.shuffleRemoteReqsDuration;
  total.shuffleWriteBytes += task.shuffleWriteBytes;
  total.shuffleWriteTime += task.shuffleWriteTime;
  total.shuffleWriteRecords += task.shuffleWriteRecords;
}
