import type { KeyDefinition } from '../key.ts';
import { keysBySection } from '../keys/index.ts';

export const PAGE_URL: URL = new URL('../../../../docs/configuration.md', import.meta.url);

const INTRODUCTION = `# Configuration

<!-- Generated from libs/config by \`npm run docs:config\`. -->

Firesteel uses Apache Spark's keys where the meaning is the same. Every key on this page takes effect.

\`\`\`ts
await using sc = await SparkContext.create({ conf: { 'spark.executor.memory': '2g', 'spark.ui.enabled': false } });
\`\`\`

\`firesteel submit\`, \`gateway\` and \`worker\` take \`--conf KEY=VALUE\`. A job's own \`conf\` wins over what it was
submitted with, which has [its own order](cli.md#precedence). Settings do not change once a context has started.

A bad value is refused at once, with its key. Any other \`spark.*\` key is kept for the application's own use.

| Kind | Written as |
| --- | --- |
| A size | \`512m\` or \`1.5g\`, with \`b\`, \`k\`, \`m\`, \`g\`, \`t\` or \`p\` in powers of 1,024. A bare number has the unit in brackets |
| A time | \`100ms\` or \`5min\`, with \`us\`, \`ms\`, \`s\`, \`min\`, \`h\` or \`d\`. A bare number has the unit in brackets |
| A regular expression | JavaScript's syntax. A leading \`(?i)\` ignores case |
`;

const ENVIRONMENT = `## Environment variables

\`spark.executorEnv.NAME\` sets the variable \`NAME\` for tasks. Its value is hidden in logs, statuses and pages.

| Variable | Meaning |
| --- | --- |
| \`FIRESTEEL_HOME\` | The folder for tokens, a gateway's state, event logs and \`spark-defaults.conf\`. Default: \`~/.firesteel\` |
| \`FIRESTEEL_TOKEN\`, \`FIRESTEEL_TOKEN_FILE\` | The [token](deployment.md) that a server asks for, or that a client sends |
`;

function row([name, { parse, defaultText, description }]: [string, KeyDefinition<unknown>]): string {
  const cells = [`\`${name}\``, defaultText ? `\`${defaultText}\`` : '', parse.accepts ?? 'text', description];
  return `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |\n`;
}

/** The text of docs/configuration.md. Its columns are not padded, so a new key changes one line. */
export function referencePage(): string {
  const sections = Object.entries(keysBySection)
    .map(([title, keys]) => ({ title, rows: Object.entries<KeyDefinition<unknown>>(keys).map(row) }))
    .filter(({ rows }) => rows.length > 0)
    .map(
      ({ title, rows }) =>
        `## ${title}\n\n| Key | Default | Takes | Meaning |\n| --- | --- | --- | --- |\n${rows.join('')}`,
    );
  return [INTRODUCTION, ...sections, ENVIRONMENT].join('\n');
}
