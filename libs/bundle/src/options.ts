import { Conf } from '@firesteel/config';

export const DEFAULT_MAX_BYTES: number = new Conf().get('spark.bundle.maxSize');

/** Each is a path or a `file:` or `http(s):` URL, and may end in `#NAME`. */
export interface SideFiles {
  files?: readonly string[];
  archives?: readonly string[];
  maxBytes?: number;
}

export interface BundleOptions extends SideFiles {
  jobFile: string;
  /** Another module whose imports go along. */
  mainFile?: string;
  /** Each is one package, or holds packages as `node_modules` does. */
  moduleFolders?: readonly string[];
  /** Whether those packages win over the project's own. */
  modulesFirst?: boolean;
  /** Leaves out any larger file that the code only names, as in `new URL('./a', import.meta.url)`. */
  maxAssetBytes?: number;
}

export interface Bundle {
  /** The SHA-256 of the bytes, in hex. */
  digest: string;
  bytes: Buffer;
}

export function bundleOptions(conf: Conf): Required<SideFiles> {
  return {
    files: conf.get('spark.files'),
    archives: conf.get('spark.archives'),
    maxBytes: conf.get('spark.bundle.maxSize'),
  };
}
