import { CreateBucketCommand, ListObjectsV2Command, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { buildApp } from 'fauxqs';

/** An S3 server on loopback. Region and credentials are explicit, so the SDK looks nowhere else for them. */
export async function startS3() {
  const app = buildApp({ logger: false });
  const server = { requests: [], intercept: undefined };
  app.addHook('onRequest', async (request, reply) => {
    server.requests.push(request);
    await server.intercept?.(request, reply);
  });
  const endpoint = await app.listen({ host: '127.0.0.1', port: 0 });
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  const client = new S3Client({ endpoint, credentials, region: 'us-east-1', forcePathStyle: true });
  let buckets = 0;
  return Object.assign(server, {
    endpoint,
    client,
    environment: {
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_PROFILE: undefined,
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    settings: {
      'spark.hadoop.fs.s3a.endpoint': endpoint,
      'spark.hadoop.fs.s3a.endpoint.region': 'us-east-1',
      'spark.hadoop.fs.s3a.access.key': credentials.accessKeyId,
      'spark.hadoop.fs.s3a.secret.key': credentials.secretAccessKey,
    },
    async bucket(objects = {}, Bucket = `bucket-${++buckets}`) {
      await client.send(new CreateBucketCommand({ Bucket }));
      const put = (Key, body) => client.send(new PutObjectCommand({ Bucket, Key, Body: Buffer.from(body) }));
      await Promise.all(Object.entries(objects).map(([key, body]) => put(key, body)));
      const keys = async () =>
        ((await client.send(new ListObjectsV2Command({ Bucket }))).Contents ?? []).map(({ Key }) => Key);
      return { url: `s3://${Bucket}`, put, keys };
    },
    async close() {
      client.destroy();
      app.server.closeAllConnections();
      await app.close();
    },
  });
}
