export { ListenerBus, type SparkListener } from './bus.ts';
export type * from './events.ts';
export { findEventLogs, localFolder, type EventLog } from './log/files.ts';
export { readEventLog, type Damage } from './log/reader.ts';
export { eventLogFolder, EventLogWriter } from './log/writer.ts';
export { addTaskMetrics, emptyTaskMetrics, type MetricName, type TaskMetrics } from './task-metrics.ts';
export { taskErrorMessage, taskOutcome, type TaskOutcome } from './task-outcome.ts';
