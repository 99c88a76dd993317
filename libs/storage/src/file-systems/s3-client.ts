import { S3Client } from '@aws-sdk/client-s3';
import type { Conf } from '@firesteel/config';
import { InputError } from '../errors.ts';
import type { S3Options } from '../options.ts';

const DEFAULT_REGION = 'us-east-1';

/** Clients are kept, so that a process resolves its credentials once and reuses its connections. */
const clientBySettings = new Map<string, S3Client>();

function credentialsIn(
  conf: Conf,
): { accessKeyId: string; secretAccessKey: string; sessionToken?: string } | undefined {
  const accessKeyId = conf.get('spark.hadoop.fs.s3a.access.key');
  const secretAccessKey = conf.get('spark.hadoop.fs.s3a.secret.key');
  if (!accessKeyId && !secretAccessKey) return undefined;
  if (accessKeyId && secretAccessKey) {
    return { accessKeyId, secretAccessKey, sessionToken: conf.get('spark.hadoop.fs.s3a.session.token') };
  }
  throw new InputError('Set both spark.hadoop.fs.s3a.access.key and spark.hadoop.fs.s3a.secret.key, or neither');
}

export function s3Client(conf: Conf, options: S3Options = {}): S3Client {
  const address = options.endpoint ?? conf.get('spark.hadoop.fs.s3a.endpoint');
  const profile = options.profile ?? conf.get('spark.hadoop.fs.s3a.profile');
  const isOtherStore = Boolean(address ?? process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL);
  // The SDK's search for a region ends at the EC2 metadata service, which knows nothing of another store.
  const storeRegion = isOtherStore && !profile ? (process.env.AWS_REGION ?? DEFAULT_REGION) : undefined;
  const region = options.region ?? conf.get('spark.hadoop.fs.s3a.endpoint.region') ?? storeRegion;
  const timeoutMs = conf.get('spark.files.fetchTimeout');
  const settings = {
    // Hadoop's key takes a bare host name.
    endpoint: address && !address.includes('://') ? `https://${address}` : address,
    profile,
    region,
    forcePathStyle: options.pathStyle ?? conf.get('spark.hadoop.fs.s3a.path.style.access') ?? isOtherStore,
    credentials: options.profile ? undefined : credentialsIn(conf),
    maxAttempts: conf.get('spark.hadoop.fs.s3a.attempts.maximum'),
    followRegionRedirects: true,
    // Many other stores do not know the checksums that the SDK would add.
    requestChecksumCalculation: isOtherStore ? 'WHEN_REQUIRED' : undefined,
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { socketTimeout: timeoutMs },
  } as const;
  return clientBySettings.getOrInsertComputed(JSON.stringify(settings), () => {
    let found: Promise<string> | undefined;
    const sdkRegion = (): Promise<string> =>
      (found ??= new S3Client({ profile }).config.region().catch(() => DEFAULT_REGION));
    return new S3Client({ ...settings, region: region ?? sdkRegion });
  });
}
