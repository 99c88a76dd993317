import { key, optionalKey } from '../key.ts';
import { parse } from '../values.ts';

export const storageKeys = {
  'spark.files.maxPartitionBytes': key(
    parse.bytes(),
    '32m',
    'The most bytes of input in one partition, where the files can be cut or are packed together.',
  ),
  'spark.hadoop.fs.s3a.endpoint': optionalKey(parse.text, 'The URL of an S3 store other than AWS.'),
  'spark.hadoop.fs.s3a.endpoint.region': optionalKey(
    parse.text,
    "The S3 region. Unset: the AWS SDK's setting, or else us-east-1.",
  ),
  'spark.hadoop.fs.s3a.path.style.access': optionalKey(
    parse.boolean,
    "Put the bucket in the URL's path, not in its host name. Unset: true when an endpoint is set.",
  ),
  'spark.hadoop.fs.s3a.profile': optionalKey(parse.text, 'A profile in the AWS configuration files.'),
  'spark.hadoop.fs.s3a.access.key': optionalKey(parse.text, "An access key id. Unset: the AWS SDK's credential chain."),
  'spark.hadoop.fs.s3a.secret.key': optionalKey(parse.text, 'The secret of that access key.'),
  'spark.hadoop.fs.s3a.session.token': optionalKey(parse.text, 'The session token of temporary credentials.'),
  'spark.hadoop.fs.s3a.attempts.maximum': key(parse.integer(1), '5', 'How often one S3 request is tried.'),
  'spark.files.fetchTimeout': key(
    parse.duration('s'),
    '60s',
    'How long an S3 store or a web server may stay silent before the request is tried again.',
  ),
};
