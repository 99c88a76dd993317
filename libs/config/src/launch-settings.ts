/** The variable in which a launcher hands a driver its settings, as JSON. Process arguments are visible to everyone. */
export const LAUNCH_SETTINGS_VARIABLE = 'FIRESTEEL_CONF';

/** The settings from `firesteel submit` or a worker. `SparkContext.create` lays its own options over them. */
export function launchSettings(env: NodeJS.ProcessEnv = process.env): Record<string, string> {
  return JSON.parse(env[LAUNCH_SETTINGS_VARIABLE] ?? '{}');
}
