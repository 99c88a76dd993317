import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { keys } from '@firesteel/config';
import { expect, test } from 'vitest';
import { docExamples } from '../../testing/docs.ts';
import { startGateway } from '../../testing/gateway.ts';
import { node, ROOT, temporaryFolder } from '../../testing/processes.ts';

const PAGE = 'docs/deployment.md';
const text = readFileSync(join(ROOT, PAGE), 'utf8');

test.for([PAGE, 'docs/executors.md'])('%s names real settings with their real defaults', (page) => {
  const text = readFileSync(join(ROOT, page), 'utf8');
  const named = Array.from(text.matchAll(/\bspark\.(?!executorEnv)[\w.]*\w/g), ([name]) => name);
  expect(named.filter((name) => !(name in keys))).toEqual([]);
  for (const [, name, value] of text.matchAll(/`(spark\.[\w.]+)` \((\w+)\)/g))
    expect([name, keys[name].defaultText]).toEqual([name, value]);
});

test("a gateway takes the page's defaults and has its metrics, and its backup restores a submission", async () => {
  const folder = temporaryFolder({
    'defaults.conf': docExamples(PAGE, 'properties').at(-1)!.code,
    'backup.mjs': docExamples(PAGE, 'js')[0].code,
    'job.mjs': `console.log(JSON.parse(process.env.FIRESTEEL_CONF)['spark.cores.max'])`,
  });
  await using gateway = await startGateway(['--workers', '0', '--properties-file', join(folder, 'defaults.conf')]);
  const { submissionId } = await gateway.client.submit(join(folder, 'job.mjs'));
  const served = Array.from(
    (await (await gateway.fetch('/metrics')).text()).matchAll(/^# TYPE firesteel_(\w+)/gm),
    ([, name]) => name,
  );
  expect(new Set(/prefix `firesteel_`: (.*)/.exec(text)![1].match(/\w+/g))).toEqual(new Set(served));

  expect(await node(['backup.mjs', join(gateway.home, 'gateway'), 'copy'], { cwd: folder })).toMatchObject({ code: 0 });
  await using restored = await startGateway(['--state-dir', join(folder, 'copy')]);
  expect(await Array.fromAsync(restored.client.logs(submissionId, { follow: true }))).toEqual(['16']);
});
