import { key, optionalKey } from '../key.ts';
import { parse } from '../values.ts';

export const monitoringKeys = {
  'spark.ui.enabled': key(parse.boolean, 'true', "Whether the driver serves the application's web UI."),
  'spark.ui.port': key(parse.integer(0, 65_535), '4040', "The UI's port, or the next free one. 0 picks any."),
  'spark.ui.proxyBase': optionalKey(
    parse.text,
    'A path such as `/spark` under which the UI also answers, for a proxy that does not strip it.',
  ),
  'spark.ui.killEnabled': key(parse.boolean, 'true', 'Whether jobs and stages can be killed from the UI.'),
  'spark.ui.threadDumpsEnabled': key(parse.boolean, 'true', 'Whether the UI takes thread dumps and flame graphs.'),
  'spark.ui.showConsoleProgress': key(parse.boolean, 'true', 'Whether a terminal shows a progress bar for long jobs.'),
  'spark.ui.retainedJobs': key(parse.integer(1), '1000', 'Jobs that the UI and the monitoring API remember.'),
  'spark.ui.retainedStages': key(parse.integer(1), '1000', 'Stages that the UI and the monitoring API remember.'),
  'spark.ui.retainedTasks': key(parse.integer(1), '100000', 'Tasks that are remembered of each stage.'),
  'spark.ui.retainedDeadExecutors': key(parse.integer(), '100', 'Removed executors that are remembered.'),
  'spark.scheduler.listenerbus.eventqueue.capacity': key(
    parse.integer(1),
    '10000',
    'Events that can wait for an asynchronous listener. Further ones are dropped for that listener, with a warning.',
  ),
  'spark.eventLog.enabled': key(parse.boolean, 'false', 'Whether to write an event log. The gateway turns it on.'),
  'spark.eventLog.dir': optionalKey(parse.text, 'The local folder of event logs. Unset: `$FIRESTEEL_HOME/events`.'),
  'spark.eventLog.compress': key(parse.boolean, 'true', 'Whether event logs are compressed with zstd.'),
  'spark.eventLog.rolling.enabled': key(parse.boolean, 'true', 'Whether an event log is a folder of numbered files.'),
  'spark.eventLog.rolling.maxFileSize': key(parse.bytes(), '128m', 'The size at which the next file of a log starts.'),
  'spark.eventLog.logBlockUpdates.enabled': key(
    parse.boolean,
    'true',
    "Whether event logs record cached blocks, which the history server's Storage tab needs.",
  ),
};
