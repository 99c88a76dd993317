import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { CLI, start, temporaryFolder } from '../../../testing/processes.ts';

/** Two logs of Apache Spark 4.1.2, and its History Server's answers for them. */
export const RECORDINGS = join(import.meta.dirname, '../fixtures');
export const RECORDED_LOGS = join(RECORDINGS, 'event-logs');
export const WORD_STATS = 'local-1799164390202';
export const LOST_EXECUTOR = 'app-20270105155504-0002';

/** Runs `firesteel history` until the current test ends. */
export async function startHistory(folder: string, args = ['--auth', 'none']) {
  const home = temporaryFolder();
  const server = start(process.execPath, [CLI, 'history', '--dir', folder, '--port', '0', ...args], {
    env: { FIRESTEEL_HOME: home },
  });
  onTestFinished(async () => {
    server.child.kill();
    await server.ended;
  });
  const [url] = await server.printed(/http:\/\/[\d.]+:\d+(?=\n)/);
  return { ...server, url, home };
}

export interface Answer {
  path: string;
  status: number;
  body?: any;
}

/** Drops what depends on when a server read the log, and the wording of errors. */
export function comparable({ path, status, body }: Answer): Answer {
  if (status !== 200) return { path, status };
  return {
    path,
    status,
    body: JSON.parse(JSON.stringify(body), (key, value) => (key.startsWith('lastUpdated') ? undefined : value)),
  };
}

export async function ask(url: string, path: string): Promise<Answer> {
  const response = await fetch(url + path);
  const text = await response.text();
  return { path, status: response.status, body: response.ok ? JSON.parse(text) : text };
}

/** A server's answers for every job, stage, executor and RDD of an application. */
export async function crawl(url: string, appId: string): Promise<Answer[]> {
  const answers: Answer[] = [];
  const get = async (path: string) => {
    answers.push(await ask(url, `/api/v1/applications/${appId}${path}`));
    return answers.at(-1)!.body;
  };
  for (const path of ['', '/executors', '/allexecutors', '/environment', '/stages?status=failed&status=skipped'])
    await get(path);
  for (const { jobId } of await get('/jobs')) await get(`/jobs/${jobId}`);
  for (const { id } of await get('/storage/rdd')) await get(`/storage/rdd/${id}`);
  for (const { stageId, attemptId } of await get('/stages')) {
    await get(`/stages/${stageId}?details=false&withSummaries=true`);
    for (const rest of [
      '',
      '?taskStatus=FAILED',
      '/taskSummary',
      '/taskSummary?quantiles=1,0,0.5',
      '/taskList',
      '/taskList?sortBy=-runtime&offset=1&length=3',
      '/taskList?sortBy=runtime&status=success',
    ]) {
      await get(`/stages/${stageId}/${attemptId}${rest}`);
    }
  }
  return answers;
}
