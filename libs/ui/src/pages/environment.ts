import { environmentData, redactedPairs } from '../api/application-data.ts';
import type { ApplicationPage } from '../application.ts';
import { empty, heading, html, section } from '../parts/markup.ts';
import { table, type Column } from '../parts/table.ts';

const COLUMNS: Column<[string, string]>[] = [
  { title: 'Name', value: ([name]) => name, wide: true },
  { title: 'Value', value: ([, value]) => value, wide: true },
];

export const environmentPage: ApplicationPage = {
  path: '',
  json: ({ store }) => environmentData(store),
  render({ store: { environment }, query }) {
    const groups = Object.entries({
      Runtime: environment?.runtime,
      Settings: environment?.sparkProperties,
      System: environment?.systemProperties,
      Hadoop: environment?.hadoopProperties,
      Metrics: environment?.metricsProperties,
      Classpath: environment?.classpathEntries,
    })
      .map(([title, properties]) => ({ title, pairs: redactedPairs(properties) }))
      .filter(({ pairs }) => pairs.length > 0);
    return html`${heading('Environment')}
      <div class="pairs">
        ${groups.map(({ title, pairs }) => section(title, table(title.toLowerCase(), pairs, COLUMNS, query)))}
      </div>
      ${groups.length === 0 && empty('The application reported no settings.')}`;
  },
};
