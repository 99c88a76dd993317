import type { EventLog } from '@firesteel/events';
import type { StatusStore } from '@firesteel/status-store';
import type { Controls } from './controls.ts';
import type { PageRequest, UiPage, UiTree } from './ui-tree.ts';

/** One application as the pages and the API see it, running or replayed. */
export interface ApplicationView {
  store: StatusStore;
  /** The time up to which what still runs has run. */
  now: () => number;
  live?: { controls: Controls; canKill: boolean; canInspect: boolean };
  tree?: UiTree;
  log?: EventLog;
  /** What is wrong with the log. */
  damage?: string;
}

export type ApplicationRequest = PageRequest & ApplicationView;
export type ApplicationPage = UiPage<ApplicationRequest>;
