import { createRequire } from 'node:module';

// tsx may compile this file to CommonJS, which has no `import.meta.resolve`.
export const EXECUTOR_PROGRAM: string = createRequire(import.meta.url).resolve('#entry/executor');

/** What an executor reads from its environment, unless a Firesteel worker starts it. */
export const EXECUTOR_VARIABLES = {
  /** Among the `DriverContact`'s variables, as is `encrypt`. */
  driver: 'FIRESTEEL_DRIVER',
  encrypt: 'FIRESTEEL_EXECUTOR_ENCRYPT',
  id: 'FIRESTEEL_EXECUTOR_ID',
  /** Either the application's secret, or a file that holds it. Tasks see neither variable. */
  secret: 'FIRESTEEL_EXECUTOR_SECRET',
  secretFile: 'FIRESTEEL_EXECUTOR_SECRET_FILE',
  /** Where others reach the executor. Unset: its address on the connection to the driver. */
  host: 'FIRESTEEL_EXECUTOR_HOST',
  rack: 'FIRESTEEL_EXECUTOR_RACK',
  /** If set, tasks see all of the executor's environment, as suits a container. Unset: a minimal part of it. */
  keepEnvironment: 'FIRESTEEL_EXECUTOR_KEEP_ENV',
} as const;
