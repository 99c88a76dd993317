import { ConfigError, parse, type Conf } from '@firesteel/config';

export interface PoolDefinition {
  readonly name: string;
  /** How the pool's own jobs share its cores. */
  readonly mode: 'FIFO' | 'FAIR';
  readonly weight: number;
  /** Running tasks that the pool gets before any pool gets more than its own minimum. */
  readonly minShare: number;
}

export const POOL_DEFAULTS = { mode: 'FIFO', weight: 1, minShare: 0 } as const;

/** The pools of `spark.scheduler.allocation.file`, if FAIR mode is on and the key is set. */
export async function loadPools(conf: Conf, readText: (path: string) => Promise<string>): Promise<PoolDefinition[]> {
  const path = conf.get('spark.scheduler.allocation.file');
  if (conf.get('spark.scheduler.mode') !== 'FAIR' || path === undefined) return [];
  try {
    return await parsePools(await readText(path));
  } catch (cause) {
    throw new ConfigError(`spark.scheduler.allocation.file is ${JSON.stringify(path)}: ${(cause as Error).message}`, {
      cause,
    });
  }
}

async function parsePools(xml: string): Promise<PoolDefinition[]> {
  const { parseXml, XmlElement } = await import('@rgrove/parse-xml');
  const { root } = parseXml(xml);
  if (root?.name !== 'allocations') throw new Error('expected <allocations> as the root element');
  const pools = root.children.filter((child) => child instanceof XmlElement).filter(({ name }) => name === 'pool');
  return pools.map(({ attributes: { name }, children }) => {
    if (!name) throw new Error('a <pool> has no name');
    const settings = children.filter((child) => child instanceof XmlElement);
    const setting = <T>(tag: string, parseText: (text: string) => T): T | undefined => {
      const text = settings.find((element) => element.name === tag)?.text.trim();
      try {
        return text ? parseText(text) : undefined;
      } catch (error) {
        throw new Error(`<${tag}> of the pool "${name}" is "${text}": ${(error as Error).message}`);
      }
    };
    return {
      name,
      mode: setting('schedulingMode', parse.oneOf('FIFO', 'FAIR')) ?? POOL_DEFAULTS.mode,
      weight: setting('weight', parse.integer(1)) ?? POOL_DEFAULTS.weight,
      minShare: setting('minShare', parse.integer()) ?? POOL_DEFAULTS.minShare,
    };
  });
}
