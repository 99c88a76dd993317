import { key } from '../key.ts';
import { parse } from '../values.ts';

export const submissionKeys = {
  'spark.submit.deployMode': key(
    parse.oneOf('client', 'cluster'),
    'client',
    'Whether `firesteel submit` runs the driver itself, or sends it to a gateway.',
  ),
  'spark.master.rest.enabled': key(
    parse.boolean,
    'true',
    'Whether a client tries REST before the legacy gateway on the RPC port.',
  ),
  'spark.standalone.submit.waitAppCompletion': key(
    parse.boolean,
    'false',
    "In cluster mode, `firesteel submit` streams the driver's log and exits with its code, as with `--wait`.",
  ),
  'spark.submit.requestTimeout': key(
    parse.duration('s'),
    '30s',
    'How long a command waits for an answer of a gateway.',
  ),
  'spark.submit.reconnectTimeout': key(
    parse.duration('s'),
    '60s',
    'How long a command that waits or follows a log keeps trying a gateway that it has lost.',
  ),
  'spark.jars': key(parse.list, '', 'Package folders and tarballs that the job can import.'),
  'spark.jars.packages': key(parse.list, '', 'npm packages that the job can import, such as `lodash@4`.'),
  'spark.driver.userClassPathFirst': key(
    parse.boolean,
    'false',
    "Whether `spark.jars` and `spark.jars.packages` win over the job's own `node_modules`.",
  ),
};
