import { docExamples } from '../../../testing/docs.ts';
import type { TestGateway } from '../../../testing/gateway.ts';
import { CLI, node, start, userProject } from '../../../testing/processes.ts';

/** Runs each example of a page beside a `job.ts` that prints `ran on ARGS`, with this gateway in place of the default. */
export async function runExamples(page: string, language: 'ts' | 'sh', gateway: TestGateway) {
  const outcomes = [];
  for (const { code } of docExamples(page, language)) {
    const example = code.replaceAll('127.0.0.1:6066', new URL(gateway.url).host);
    const cwd = userProject({ 'job.ts': `console.log('ran on', ...process.argv.slice(2));`, 'example.ts': example });
    const options = { cwd, env: { ...gateway.env, MASTER: gateway.master } };
    const script = `firesteel() { "${process.execPath}" "${CLI}" "$@"; }\n${example}`;
    outcomes.push(
      await (language === 'ts' ? node(['example.ts'], options) : start('sh', ['-ec', script], options).ended),
    );
  }
  return outcomes;
}
