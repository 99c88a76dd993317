import type { Conf } from '@firesteel/config';
import type { TaskEnvironment } from '@firesteel/executor';
import { executorEnvironment } from '@firesteel/standalone';

/** Node and common libraries ask for these on their own, and do as well without. */
const INCIDENTAL_VARIABLE =
  /^(FIRESTEEL_.*|NODE_(?!ENV$).*|npm_.*|TERM.*|.*COLORS?(TERM)?|TMUX|CI(_NAME)?|DEBUG|PWD|SHELL|TE?MP|UV_.*|VITEST.*)$/;

/** The driver's part of its tasks' environment. Each executor adds its machine's, and its own working folder. */
export function environmentForTasks(conf: Conf): TaskEnvironment {
  return { env: executorEnvironment(conf), cwd: '', argv: process.argv };
}

export function driverVariables(): string[] {
  return Object.keys(process.env).filter((name) => !INCIDENTAL_VARIABLE.test(name));
}
