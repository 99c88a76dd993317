/** An executor on a cluster. It lasts as long as its connection to the driver. */
import { convertProcessSignalToExitCode } from 'node:util';
import { readAssignment } from './executor/assignment.ts';
import { ExecutorProcess } from './executor/executor-process.ts';

const ending = Promise.withResolvers<{ reason: string; exitCode: number; signal?: string }>();
let executor: ExecutorProcess | undefined;

// Whatever started this process may be gone, and its pipes with it.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
for (const signal of ['SIGTERM', 'SIGHUP', 'SIGINT'] as const) {
  const exitCode = convertProcessSignalToExitCode(signal);
  process.on(signal, () => ending.resolve({ reason: `The executor got ${signal}`, exitCode, signal }));
}
readAssignment()
  .then((assignment) => (executor = new ExecutorProcess(assignment)).run())
  .then(
    (reason) => ending.resolve({ reason: `The executor ends. ${reason}`, exitCode: 0 }),
    (error: Error) => ending.resolve({ reason: error.message, exitCode: 1 }),
  );

const { reason, exitCode, signal } = await ending.promise;
console.error(reason);
await executor?.leave(signal);
process.exit(exitCode);
