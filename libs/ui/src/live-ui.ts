import type { Conf } from '@firesteel/config';
import { adminToken } from '@firesteel/rpc';
import type { StatusStore } from '@firesteel/status-store';
import type { Controls } from './controls.ts';
import { serveUi, type UiServer } from './ui-server.ts';
import { joinPath, UiTree } from './ui-tree.ts';

const PORTS_TO_TRY = 32;

export interface LiveUiOptions {
  conf: Conf;
  store: StatusStore;
  controls: Controls;
  /** What a client must give as `Authorization: Bearer`. By default the admin token. */
  token?: string;
  env?: NodeJS.ProcessEnv;
}

export interface LiveUi extends UiTree, UiServer {
  /** Answers without asking for a token, for a caller that has checked the viewer itself. */
  fetch(request: Request): Promise<Response>;
}

/** Serves a running application's UI, whatever `spark.ui.enabled` says. It does not keep the process alive. */
export async function startLiveUi({ conf, store, controls, token, env = process.env }: LiveUiOptions): Promise<LiveUi> {
  const tree = new UiTree();
  const basePath = joinPath(conf.get('spark.ui.proxyBase') ?? '').replace(/^./, '/$&');
  const application = {
    store,
    tree,
    now: Date.now,
    live: { controls, canKill: conf.get('spark.ui.killEnabled'), canInspect: conf.get('spark.ui.threadDumpsEnabled') },
  };
  const fetch = async (request: Request): Promise<Response> => {
    const { answerApplication } = await import('./application-ui.ts');
    const { pathname } = new URL(request.url);
    const isUnderBase = basePath !== '' && `${pathname}/`.startsWith(`${basePath}/`);
    return answerApplication(request, isUnderBase ? pathname.slice(basePath.length) : pathname, application);
  };
  const first = conf.get('spark.ui.port');
  const nextPorts = Array.from({ length: PORTS_TO_TRY }, (_, offset) => first + offset).filter(
    (port) => port < 2 ** 16,
  );
  const server = await serveUi({
    host: env.SPARK_LOCAL_IP || '127.0.0.1',
    publicHost: env.SPARK_PUBLIC_DNS || undefined,
    ports: first === 0 ? [0] : [...nextPorts, 0],
    basePath,
    token: token ?? adminTokenIfAny(env),
    unref: true,
    fetch,
  });
  return Object.assign(tree, server, { fetch });
}

/** A job must run where the home folder is read-only. The sign-in link is then the one way in. */
function adminTokenIfAny(env: NodeJS.ProcessEnv): string | undefined {
  try {
    return adminToken(env);
  } catch (error) {
    if (env.FIRESTEEL_TOKEN_FILE) throw error;
    return undefined;
  }
}
