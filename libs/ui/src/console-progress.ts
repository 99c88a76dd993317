import type { Conf } from '@firesteel/config';
import type { ListenerEvent } from '@firesteel/events';
import type { Stage, StatusStore } from '@firesteel/status-store';

const FIRST_DRAW_MS = 500;
const REDRAW_MS = 200;
const MAX_LINES = 5;
const BAR_CELLS = 24;

/** Such as `Stage 3 ━━━━━━╌╌╌╌╌╌ 12/40, 2 running · count at job.ts:9`, cut to the terminal's width. */
export function progressLine({ info, tasks, completedIndices }: Stage, columns: number): string {
  const filled = Math.min(Math.floor((BAR_CELLS * completedIndices.size) / Math.max(info.numTasks, 1)), BAR_CELLS);
  const bar = '━'.repeat(filled).padEnd(BAR_CELLS, '╌');
  const counts = `${completedIndices.size}/${info.numTasks}, ${tasks.RUNNING} running`;
  const failed = tasks.FAILED > 0 ? `, ${tasks.FAILED} failed` : '';
  const name = info.name.replaceAll(/\p{Cc}/gu, ' ');
  return `Stage ${info.stageId} ${bar} ${counts}${failed} · ${name}`.slice(0, columns - 1);
}

/**
 * Draws the running stages of jobs that take over half a second. Subscribe the result to the bus after the store.
 * There is none unless standard error is a terminal.
 */
export function consoleProgress(conf: Conf, store: StatusStore): ((event: ListenerEvent) => void) | undefined {
  if (!conf.get('spark.ui.showConsoleProgress') || !process.stderr.isTTY || process.env.TERM === 'dumb')
    return undefined;
  let timer: NodeJS.Timeout | undefined;
  let display: Display | undefined;
  let loading: Promise<void> | undefined;

  const draw = (): void => {
    const isLong = store.work.runningJobs.values().some((job) => Date.now() - job.submissionTime >= FIRST_DRAW_MS);
    if (!isLong) return;
    loading ??= createDisplay().then((created) => {
      display = created;
      draw();
    });
    const stages = store.work.stages().filter(({ status }) => status === 'ACTIVE');
    const lines = stages.slice(-MAX_LINES).map((stage) => progressLine(stage, process.stderr.columns || 80));
    if (lines.length > 0) display?.show(lines.reverse().join('\n'));
  };

  return ({ type }) => {
    if (type === 'jobStart') timer ??= setInterval(draw, REDRAW_MS).unref();
    if (type !== 'jobEnd' || store.work.runningJobs.size > 0) return;
    clearInterval(timer);
    timer = undefined;
    display?.hide();
  };
}

interface Display {
  show(text: string): void;
  hide(): void;
}

/** Lines at the foot of the terminal that make way for whatever else the process prints. */
async function createDisplay(): Promise<Display> {
  const { createLogUpdate } = await import('log-update');
  const update = createLogUpdate(process.stderr, { showCursor: true });
  let isShown = false;
  let isDrawing = false;
  let isMidLine = false;
  const drawing = (action: () => void): void => {
    isDrawing = true;
    action();
    isDrawing = false;
  };
  const hide = (): void => {
    if (isShown) drawing(() => update.clear());
    isShown = false;
  };
  // Redrawing erases the last lines, so nothing else may be printed below the bar.
  for (const stream of [process.stdout, process.stderr].filter(({ isTTY }) => isTTY)) {
    const write = stream.write.bind(stream) as (...args: unknown[]) => boolean;
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
      if (!isDrawing && chunk.length > 0) {
        hide();
        isMidLine = chunk.at(-1) !== '\n' && chunk.at(-1) !== 0x0a;
      }
      return write(chunk, ...rest);
    };
  }
  const show = (text: string): void => {
    if (isMidLine) return;
    drawing(() => update(text));
    isShown = true;
  };
  return { show, hide };
}
