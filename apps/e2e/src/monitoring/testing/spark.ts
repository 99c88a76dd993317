import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { start, type Running } from '../../../testing/processes.ts';
import { sparkEnvironment } from '../../../testing/tools.ts';

/** Lets `await using` end a program. */
export function disposable(running: Running) {
  return {
    ...running,
    async [Symbol.asyncDispose](): Promise<void> {
      running.child.kill();
      await running.ended;
    },
  };
}

/** Runs a PySpark program on real Spark, on loopback. */
export function sparkSubmit(file: string, settings: Record<string, string>, args: string[] = []) {
  const env = sparkEnvironment();
  const flags = Object.entries({ 'spark.driver.host': '127.0.0.1', ...settings }).flatMap((pair) => [
    '--conf',
    pair.join('='),
  ]);
  return disposable(start(join(env.SPARK_HOME, 'bin/spark-submit'), [...flags, file, ...args], { env }));
}

/** Starts Apache Spark's History Server, and waits until it lists so many applications. */
export async function startSparkHistory(folder: string, applications: number, memory = '1g') {
  const spark = sparkEnvironment();
  const options = `-Dspark.history.fs.logDirectory=file:${folder} -Dspark.history.ui.port=0`;
  const env = { ...spark, SPARK_HISTORY_OPTS: options, SPARK_DAEMON_MEMORY: memory };
  const server = disposable(
    start(join(spark.SPARK_HOME, 'bin/spark-class'), ['org.apache.spark.deploy.history.HistoryServer'], { env }),
  );
  try {
    const [, port] = await server.printed(/started at http:\/\/\S+:(\d+)/);
    const url = `http://127.0.0.1:${port}`;
    for (let tries = 0; tries < 600; tries++) {
      const listed = (await (await fetch(`${url}/api/v1/applications`)).json()) as unknown[];
      if (listed.length >= applications) return { ...server, url };
      await sleep(100);
    }
    throw new Error(`Spark's History Server lists fewer than ${applications} applications in ${folder}`);
  } catch (error) {
    await server[Symbol.asyncDispose]();
    throw error;
  }
}
