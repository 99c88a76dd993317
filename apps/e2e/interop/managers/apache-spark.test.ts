import { globSync, readFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import {
  AWKWARD_NAME,
  commandLinesAbove,
  commandLinesBelow,
  confFlags,
  documentedFlags,
  eventually,
  isRunning,
  parentOf,
  secretOf,
  submit,
} from '../../src/managers/testing/application.ts';
import { startSparkCluster, type SparkCluster } from '../../testing/spark-cluster.ts';

// Each test starts several JVMs, beside those of other files.
vi.setConfig({ testTimeout: 300_000 });
const QUICK_JVM = '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC';

let spark: SparkCluster;
beforeAll(async () => {
  spark = await startSparkCluster({ cores: 2, memory: '4g' });
});
afterAll(() => spark[Symbol.asyncDispose]());

const overview = async (): Promise<any> => (await fetch(`${spark.uiUrl}/json/`)).json();
afterEach(() => eventually(async () => expect(await overview()).toMatchObject({ activeapps: [], coresused: 0 })));

function onSpark(...args: string[]) {
  const master = ['--master', spark.rpcUrl.replace('spark', 'apache-spark')];
  const quickStart = confFlags({ 'apacheSpark.conf.spark.executor.extraJavaOptions': QUICK_JVM });
  const env = { ...spark.env, SPARK_SUBMIT_OPTS: QUICK_JVM };
  return submit({ args: [...documentedFlags('Apache Spark and YARN'), ...master, ...quickStart, ...args], env });
}

test('a shuffle survives the loss of an executor, and nothing stays behind', async () => {
  const job = onSpark();
  const [lost] = await job.mapped();
  const { activeapps } = await overview();
  expect(activeapps).toMatchObject([{ name: AWKWARD_NAME, cores: 2, memoryperexecutor: 1408 }]);
  const visible = [
    commandLinesAbove(lost),
    commandLinesBelow(job.child.pid!),
    await (await fetch(`${spark.uiUrl}/app/?appId=${activeapps[0].id}`)).text(),
    ...globSync(`${spark.workDir}/*/*/std{out,err}`).map((log) => readFileSync(log, 'utf8')),
  ];
  expect(visible.join()).not.toContain(secretOf(lost));

  process.kill(lost, 'SIGKILL');
  const { stderr } = await job.finishWithout(lost);
  expect(stderr).toMatch(/on the Spark worker \S+ was killed by SIGKILL/);
  expect((await overview()).activeapps).toEqual([]);
  expect(job.leftovers()).toEqual([]);
});

test("an executor ends with Spark's and is replaced, and all end with a driver that is killed outright", async () => {
  const job = onSpark();
  const [lost, survivor] = await job.mapped();
  // Above it are a Python worker, the daemon that forked that, and the JVM.
  process.kill(parentOf(parentOf(parentOf(lost))), 'SIGKILL');
  await eventually(() => expect(isRunning(lost)).toBe(false));
  job.child.stdin.write('\n');
  const afterwards = (await job.printed(/^afterwards (\d+) (\d+)$/m)).slice(1).map(Number);
  expect(afterwards).toContain(survivor);

  job.child.kill('SIGKILL');
  await job.ended;
  await eventually(() => expect([...afterwards.filter(isRunning), ...job.leftovers()]).toEqual([]));
});

test('executors that fit no worker fail the job at the time limit', async () => {
  const job = onSpark('--executor-memory', '100g', '--conf', 'spark.executor.startTimeout=12s');
  const { code, stderr } = await job.ended;
  expect(code).toBe(1);
  // A busy machine may not even have started Spark's driver by then.
  expect(stderr).toMatch(
    /startTimeout, 12 s\. .*(not given app-\S+ an executor of 1 core and 112640 MiB|not been accepted)/,
  );
});

test('yarn goes to spark-submit, whose refusal is shown', async () => {
  const env = { ...spark.env, HADOOP_CONF_DIR: undefined!, YARN_CONF_DIR: undefined! };
  const job = submit({ args: ['--master', 'yarn', '--queue', 'etl', '--num-executors', '3'], env });
  const { code, stderr } = await job.ended;
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /spark-submit --master yarn exited with code 1[^]*HADOOP_CONF_DIR or YARN_CONF_DIR must be set/,
  );
  expect(job.leftovers()).toEqual([]);
});
