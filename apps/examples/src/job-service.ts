// A web service that counts a file's words on a cluster, and streams the job's log back:
//   node job-service.ts spark://HOST:6066 FOLDER [PORT]
//   curl -N -X POST 127.0.0.1:8080/word-counts/NAME
import { readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { serve } from '@hono/node-server';
import { SubmissionClient } from 'firesteel/client';
import { Hono } from 'hono';
import { streamText } from 'hono/streaming';

const [master, folder, port = '8080'] = process.argv.slice(2);
const JOB = join(import.meta.dirname, 'word-count.ts');
const client = new SubmissionClient(master);

const app = new Hono()
  .post('/word-counts/:name', async (c) => {
    const name = c.req.param('name');
    if (!(await readdir(folder)).includes(name)) return c.notFound();

    // A caller that repeats its request with the same key gets the first job's log, and no second job.
    const idempotencyKey = c.req.header('idempotency-key');
    const { submissionId } = await client.submit(JOB, { args: [resolve(folder, name)], idempotencyKey });
    c.header('submission-id', submissionId);

    const { signal } = c.req.raw;
    return streamText(c, async (stream) => {
      for await (const line of client.logs(submissionId, { follow: true, signal })) await stream.writeln(line);
      await stream.writeln((await client.wait(submissionId, { signal })).driverState);
    });
  })
  .onError((error, c) => c.text(error.message, 502));

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(port) }, (address) => {
  console.log(`Listening on http://127.0.0.1:${address.port}`);
});
