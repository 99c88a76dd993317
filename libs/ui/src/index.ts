// Whatever needs Hono is loaded on first use, since every job imports this file.
import type { ClusterUi } from './cluster/cluster-view.ts';

export type * from './cluster/cluster-view.ts';
export { consoleProgress } from './console-progress.ts';
export type * from './controls.ts';
export { startHistoryServer, type HistoryServerOptions } from './history/history-server.ts';
export { startLiveUi, type LiveUi, type LiveUiOptions } from './live-ui.ts';
export type { UiServer } from './ui-server.ts';
export type { Html, PageRequest, UiHandler, UiPage, UiTab, UiTree } from './ui-tree.ts';

export async function createClusterUi(): Promise<ClusterUi> {
  return (await import('./cluster/cluster-ui.ts')).clusterUi();
}
