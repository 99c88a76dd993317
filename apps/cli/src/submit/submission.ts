import type { Conf } from '@firesteel/config';

/** The options of `firesteel submit` that are not settings. */
export interface SubmitOptions {
  class?: string;
  env?: string[];
  wait?: true;
  idempotencyKey?: string;
  json?: true;
  status?: string;
  kill?: string;
  verbose?: true;
}

export interface Submission {
  file: string;
  args: string[];
  /** A JAR or Python application, which only Apache Spark can run. */
  forJvm: boolean;
  conf: Conf;
  env: Record<string, string>;
  options: SubmitOptions;
}

/** The settings that give tasks the variables of `--env`. */
export function executorVariables(env: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [`spark.executorEnv.${name}`, value]));
}
