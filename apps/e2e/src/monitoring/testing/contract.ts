import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { ROOT } from '../../../testing/processes.ts';
import type { Answer } from './history.ts';

const { paths, components } = JSON.parse(readFileSync(join(ROOT, 'openapi/monitoring.json'), 'utf8'));
const ajv = new Ajv2020({ strict: false });

/** Where successful answers differ from openapi/monitoring.json. */
export function departuresFromContract(answers: Answer[]): string[] {
  const templateOf = ({ path }: Answer) =>
    Object.keys(paths).find((template) =>
      new URLPattern({ pathname: `/api/v1${template.replaceAll(/\{(\w+)\}/g, ':$1')}` }).test(path, 'http://host'),
    );
  return [
    ...Map.groupBy(
      answers.filter(({ status }) => status === 200),
      templateOf,
    ),
  ].flatMap(([template, group]) => {
    if (template === undefined) return group.map(({ path }) => `${path} is not described`);
    const isValid = ajv.compile({
      ...paths[template].get.responses[200].content['application/json'].schema,
      components,
    });
    return group.flatMap(({ path, body }) => (isValid(body) ? [] : `${path}: ${ajv.errorsText(isValid.errors)}`));
  });
}
