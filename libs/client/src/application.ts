import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { bundleOptions, createBundle, type Bundle } from '@firesteel/bundle';
import { Conf, parse } from '@firesteel/config';
import { SubmissionError } from './errors.ts';
import { moduleFolders } from './packages.ts';
import type { CreateRequest, SubmitOptions } from './types.ts';

export interface Application {
  request: CreateRequest;
  /** What must be uploaded first. */
  bundle?: Bundle;
}

/** These name things on this machine, which the bundle takes along in their place. */
const BUNDLED_KEYS = ['spark.files', 'spark.archives', 'spark.jars', 'spark.jars.packages'] as const;

const isUrl = (file: string): boolean => /^[a-z][a-z\d]+:/i.test(file);

/** Turns a job file, a package tarball, a JAR, a Python file or the URL of one into a create request. */
export async function prepareApplication(file: string, options: SubmitOptions): Promise<Application> {
  const { args = [], env = {}, mainClass, signal } = options;
  const name = basename(isUrl(file) ? new URL(file).pathname : file);
  const conf = new Conf({ 'spark.app.name': name }, options.conf ?? {});
  const appResource = isUrl(file) ? file : pathToFileURL(file).href;
  const request = { appResource, mainClass, appArgs: args, environmentVariables: env };
  if (/\.(jar|py)$/i.test(name)) return { request: forApacheSpark(name, request, conf) };

  const sparkProperties = conf.toRecord();
  if (isUrl(file)) return { request: { ...request, sparkProperties } };
  if (/\.(tgz|tar\.gz)$/i.test(name)) {
    const extra = BUNDLED_KEYS.find((key) => conf.get(key).length > 0);
    if (extra) throw new SubmissionError('invalid', `${name} is sent as it is, so ${extra} cannot be added to it.`);
    const bytes = await readFile(file);
    return uploaded({ digest: hash('sha256', bytes), bytes }, { ...request, sparkProperties });
  }

  const bundle = await createBundle({
    ...bundleOptions(conf),
    jobFile: file,
    moduleFolders: await moduleFolders(conf, signal),
    modulesFirst: conf.get('spark.driver.userClassPathFirst'),
  });
  for (const key of BUNDLED_KEYS) delete sparkProperties[key];
  return uploaded(bundle, { ...request, sparkProperties });
}

function uploaded(bundle: Bundle, request: CreateRequest): Application {
  return { bundle, request: { ...request, appResource: `bundle:${bundle.digest}` } };
}

function forApacheSpark(name: string, request: CreateRequest & { appArgs: string[] }, conf: Conf): CreateRequest {
  const sparkProperties = conf.toRecord();
  for (const key of ['spark.jars', 'spark.files', 'spark.archives', 'spark.submit.pyFiles']) {
    sparkProperties[key] &&= parse
      .list(sparkProperties[key])
      .map((path) => (isUrl(path) ? path : resolve(path)))
      .join();
  }
  if (/\.py$/i.test(name)) {
    // The class that spark-submit itself ends up calling. Unlike SparkSubmit, it takes the master from the settings.
    const mainClass = 'org.apache.spark.deploy.PythonRunner';
    const appArgs = ['{{USER_JAR}}', sparkProperties['spark.submit.pyFiles'] ?? '', ...request.appArgs];
    return { ...request, mainClass, appArgs, sparkProperties };
  }
  if (!request.mainClass) throw new SubmissionError('invalid', `${name} needs --class, the name of its main class.`);
  sparkProperties['spark.jars'] = [sparkProperties['spark.jars'], request.appResource].filter(Boolean).join();
  return { ...request, sparkProperties };
}
