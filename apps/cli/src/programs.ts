import { fileURLToPath } from 'node:url';

/** The files that a worker has Node run. */
export function workerPrograms(): { driverProgram: string; executorProgram: string } {
  return {
    driverProgram: fileURLToPath(import.meta.resolve('#entry/driver')),
    executorProgram: fileURLToPath(import.meta.resolve('#entry/executor')),
  };
}
