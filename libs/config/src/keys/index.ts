import { applicationKeys } from './application.ts';
import { clusterKeys } from './cluster.ts';
import { deployKeys } from './deploy.ts';
import { executionKeys } from './execution.ts';
import { managerKeys } from './managers.ts';
import { monitoringKeys } from './monitoring.ts';
import { schedulingKeys } from './scheduling.ts';
import { storageKeys } from './storage.ts';
import { submissionKeys } from './submission.ts';

/** The keys by the section of the configuration reference that lists them. */
export const keysBySection = {
  Application: applicationKeys,
  Execution: executionKeys,
  Scheduling: schedulingKeys,
  'Files and object stores': storageKeys,
  Monitoring: monitoringKeys,
  Submission: submissionKeys,
  'Executors on a cluster': clusterKeys,
  'Master and workers': deployKeys,
  'Other cluster managers': managerKeys,
};

type Intersection<Union> = (Union extends unknown ? (member: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

export type Keys = Intersection<(typeof keysBySection)[keyof typeof keysBySection]>;

export const keys: Keys = Object.assign({}, ...Object.values(keysBySection));
