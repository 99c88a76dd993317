import type { Stage, StageExecutor } from '@firesteel/status-store';
import { stageData, stageSummaries } from '../api/stage-data.ts';
import type { ApplicationPage, ApplicationRequest } from '../application.ts';
import { findingsOf } from '../findings.ts';
import { wholeNumber } from '../http.ts';
import { findAttempts, findStage } from '../lookups.ts';
import { sum } from '../measures.ts';
import { dag } from '../parts/dag.ts';
import { count, duration, moment } from '../parts/format.ts';
import { alert, badge, facts, heading, html, section, sentenceCase, type Content } from '../parts/markup.ts';
import { table, type Column } from '../parts/table.ts';
import {
  coresOf,
  DATA_MEASURES,
  jobHref,
  killStageButton,
  retentionNote,
  stageDuration,
  stageHref,
  stageProgress,
  stageTable,
  stageTitle,
  workColumns,
} from './shared.ts';
import { failures, QUARTILES, quantileTable, taskTable, taskTimeline } from './tasks.ts';

export const stagesPage: ApplicationPage = {
  path: '',
  refreshes: true,
  json: ({ store }) => store.work.stages().map(stageData),
  render(request) {
    const { work } = request.store;
    const stages = work.stages().sort((a, b) => Number(b.status === 'ACTIVE') - Number(a.status === 'ACTIVE'));
    const [active, pending] = ['ACTIVE', 'PENDING'].map(
      (wanted) => stages.filter(({ status }) => status === wanted).length,
    );
    const { COMPLETE = 0, SKIPPED = 0, FAILED = 0 } = work.endedStages;
    return html`${heading('Stages')}
    ${facts({ Active: count(active), Pending: count(pending), Complete: count(COMPLETE), Skipped: count(SKIPPED), Failed: count(FAILED) })}
    ${stageTable(stages, request)}
    ${retentionNote(stages.length, active + pending + COMPLETE + SKIPPED + FAILED, 'stages', 'spark.ui.retainedStages')}`;
  },
};

/** Without `attempt` it is the last one. */
function requestedStage({ store, query }: ApplicationRequest): Stage {
  const id = wholeNumber(query, 'id');
  return findStage(store, id, wholeNumber(query, 'attempt', findAttempts(store, id).at(-1)!.info.attemptId));
}

function stageFacts(stage: Stage, { store, root, now }: ApplicationRequest): Content {
  const { info, metrics } = stage;
  const elapsed = stageDuration(stage, now());
  const others = store.work.attemptsOf(info.stageId).filter((attempt) => attempt !== stage);
  return facts({
    Job: stage.jobs.length > 0 && stage.jobs.map(({ id }) => html`<a href="${jobHref(root, id)}">${id}</a> `),
    Submitted: info.submissionTime !== undefined && moment(info.submissionTime),
    Duration: elapsed !== undefined && duration(elapsed),
    Tasks: stageProgress(stage),
    'Task time': duration(sum(stage.executors.values().map(({ taskTime }) => taskTime))),
    ...Object.fromEntries(
      DATA_MEASURES.map(({ title, of, format }) => [title, of(metrics) > 0 && format(of(metrics))]),
    ),
    Locality: [...stage.localities].map(([locality, tasks]) => `${sentenceCase(locality)}: ${count(tasks)}`).join(', '),
    Pool: stage.pool !== 'default' && stage.pool,
    'Other attempts':
      others.length > 0 &&
      others.map((other) => html`<a href="${stageHref(root, other)}">${other.info.attemptId}</a> `),
  });
}

function findingList(stage: Stage, { store }: ApplicationRequest): Content {
  const findings = findingsOf(stage, coresOf(store));
  if (findings.length === 0) {
    return (
      stage.status === 'COMPLETE' &&
      html`<p class="note">
        No findings: nothing spilled, and skew, stragglers and garbage collection cost little time.
      </p>`
    );
  }
  return html`<ul class="findings" aria-label="Findings">
    ${findings.map(
      ({ title, evidence, advice }) =>
        html`<li>
          <strong>${title}</strong>
          <p>${evidence}</p>
          <p><b>Try:</b> ${advice}</p>
        </li>`,
    )}
  </ul>`;
}

const EXECUTOR_COLUMNS: Column<[string, StageExecutor]>[] = [
  {
    title: 'Executor',
    value: ([id]) => id,
    cell: ([id, { isExcluded }]) => html`${id} ${isExcluded && badge('EXCLUDED')}`,
    wide: true,
  },
  ...workColumns<[string, StageExecutor]>(([, executor]) => executor),
];

export const stagePage: ApplicationPage = {
  path: 'stage',
  refreshes: true,
  json(request) {
    const stage = requestedStage(request);
    return {
      ...stageData(stage),
      ...stageSummaries(stage, QUARTILES),
      localities: Object.fromEntries(stage.localities),
      findings: findingsOf(stage, coresOf(request.store)),
    };
  },
  render(request) {
    const { query, root } = request;
    const stage = requestedStage(request);
    const { info, status, accumulators, executors } = stage;
    const accumulatorColumns: Column<{ name: string; value: string }>[] = [
      { title: 'Name', value: ({ name }) => name },
      { title: 'Value', value: ({ value }) => value, wide: true },
    ];
    return html`${heading(html`${stageTitle(stage)} <span>${info.name}</span>`, badge(status), killStageButton(stage, request))}
      ${alert('The stage failed.', info.failureReason)} ${stageFacts(stage, request)} ${findingList(stage, request)}
      ${taskTimeline(stage, request)}
      <div class="columns">
        ${quantileTable(stage)}
        ${section(
          'Operators',
          dag([{ stage, status, href: stageHref(root, stage) }]),
          info.details &&
            html`<details>
              <summary>Stack of the call site</summary>
              <pre tabindex="0">${info.details}</pre>
            </details>`,
        )}
      </div>
      ${failures(stage, query)}
      ${accumulators.size > 0 && section('Accumulators', table('accumulators', [...accumulators.values()], accumulatorColumns, query))}
      ${executors.size > 0 && section('By executor', table('executors', [...executors], EXECUTOR_COLUMNS, query))}
      ${taskTable(stage, request)}`;
  },
};
