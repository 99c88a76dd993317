import { deepStrictEqual, ok } from 'node:assert';
import { dumpYaml } from '@kubernetes/client-node';
import { parse } from 'yaml';

const NAME = /^(?=.{1,253}$)[a-z\d]([-a-z\d]*[a-z\d])?(\.[a-z\d]([-a-z\d]*[a-z\d])?)*$/;
const LABEL_VALUE = /^(?=.{0,63}$)([a-z\d]([-\w.]*[a-z\d])?)?$/i;

/** Throws unless an object fits the Kubernetes OpenAPI schema, and the rules for names that the schema leaves out. */
export async function checkObject(object: any): Promise<void> {
  const models = await import(`kubernetes-models/${object.apiVersion}/${object.kind}`);
  new models[object.kind](object).validate();
  // That validator allows unknown fields. The official client's serializer drops them.
  deepStrictEqual(parse(dumpYaml(object)), object, `${object.kind} has a field that the schema lacks`);
  const { name, labels = {} } = object.metadata;
  ok(NAME.test(name), `metadata.name: Invalid value: "${name}"`);
  for (const value of Object.values<string>(labels)) {
    ok(LABEL_VALUE.test(value), `metadata.labels: Invalid value: "${value}"`);
  }
}
