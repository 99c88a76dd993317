// `npm start [-- FILES]`: a gateway in this process, and one job sent to it through the typed client.
import { randomUUID } from 'node:crypto';
import { globSync, mkdtempDisposableSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { workerPrograms } from '@firesteel/cli/programs';
import { startGateway } from '@firesteel/gateway';
import { SubmissionClient } from 'firesteel/client';

const ROOT = resolve(import.meta.dirname, '../../..');

function inputFiles(): string[] {
  // npm runs a script in the package's folder, and names the user's own in INIT_CWD.
  const given = process.argv.slice(2).map((path) => resolve(process.env.INIT_CWD ?? '.', path));
  return given.length > 0
    ? given
    : globSync(['LICENSE', '*.md', 'docs/*.md'], { cwd: ROOT }).map((name) => join(ROOT, name));
}

async function countWords(files: string[], signal: AbortSignal): Promise<number> {
  using stateFolder = mkdtempDisposableSync(join(tmpdir(), 'firesteel-start-'));
  const token = randomUUID();
  const workers = { count: 1, cores: availableParallelism(), ...workerPrograms() };
  await using gateway = await startGateway({ stateFolder: stateFolder.path, token, workers });
  console.log(`A gateway listens on ${gateway.master}`);

  await using client = new SubmissionClient(gateway.master, { token });
  const job = join(import.meta.dirname, 'word-count.ts');
  const { submissionId } = await client.submit(job, { args: files, conf: { 'spark.master': 'local[*]' }, signal });
  console.log(`Submitted word-count.ts on ${files.length === 1 ? files[0] : `${files.length} files`}`);

  let exitCode = 1;
  for await (const { driverState, reason } of client.watch(submissionId, { signal })) {
    console.log(`${submissionId} is ${driverState}${reason ? `: ${reason}` : ''}`);
    if (driverState === 'FINISHED') exitCode = 0;
  }
  console.log();
  for await (const line of client.logs(submissionId, { signal })) console.log(line);
  return exitCode;
}

const interruption = new AbortController();
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => interruption.abort(new Error('Interrupted')));

process.exitCode = await countWords(inputFiles(), interruption.signal).catch((error: Error) => {
  console.error(error.message);
  return interruption.signal.aborted ? 130 : 1;
});
