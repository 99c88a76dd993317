import { Conf, parseMaster } from '@firesteel/config';
import { expect, onTestFinished, test, vi } from 'vitest';
import { withExternalDefaults } from './defaults.ts';
import { executorCommand } from './executors.ts';
import { NotYet } from './external-manager.ts';
import type { FromKeeper } from './messages.ts';
import { Requests } from './requests.ts';

function requestsTo(launch: (executorId: string) => unknown) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const calls: string[] = [];
  const sent: FromKeeper[] = [];
  const requests = new Requests((message) => sent.push(message));
  requests.open({
    async launch(executorId) {
      await launch(executorId);
      calls.push(`launched ${executorId}`);
    },
    kill: async (executorId) => void calls.push(`killed ${executorId}`),
    stop: async () => void calls.push('stopped'),
  });
  return { requests, calls, sent, settle: (ms = 0) => vi.advanceTimersByTimeAsync(ms) };
}

test('a launch under way is finished before its kill or the stop, and later ones are dropped', async () => {
  const answer = Promise.withResolvers<void>();
  const { requests, calls, settle } = requestsTo((id) =>
    id === '0' ? answer.promise : new Promise((done) => setTimeout(done, 10)),
  );
  for (const id of ['0', '1']) requests.launch(id);
  await settle();
  for (const id of ['0', '1']) requests.kill(id);
  for (const id of ['2', '3']) requests.launch(id);
  answer.resolve();
  await settle();
  await Promise.all([requests.close(), settle(100)]);
  expect(calls).toEqual(['launched 0', 'killed 0', 'launched 2', 'stopped']);
});

test('under a refusal that may pass, one request at a time is tried again', async () => {
  let refusals = 0;
  const { requests, calls, sent, settle } = requestsTo(() => refusals++ < 2 && Promise.reject(new NotYet('quota')));
  for (const id of ['0', '1', '2']) requests.launch(id);
  await settle(3000);
  expect([refusals, calls]).toEqual([2, []]);
  await settle(3000);
  expect(calls).toEqual(['launched 0', 'launched 1', 'launched 2']);
  expect(sent).toEqual([{ type: 'waiting', reason: 'quota' }, { type: 'waiting' }]);
});

test('once an executor has run, neither a refusal nor a stuck request fails the application', async () => {
  const { requests, sent, settle } = requestsTo((id) => id === '1' && Promise.reject(new Error('no')));
  for (const id of ['0', '1', '2']) requests.launch(id);
  await settle();
  requests.running('0');
  requests.stuck('2', 'no image');
  expect(sent.map(({ type }) => type)).toEqual(['ended', 'waiting']);
});

const allocation = (cores: string, memory = {}) => ({ SLURM_JOB_ID: '1', SLURM_JOB_CPUS_PER_NODE: cores, ...memory });
test.for([
  {
    rule: 'an executor for each node',
    env: allocation('8(x2)', { SLURM_MEM_PER_CPU: '1000' }),
    want: ['2', '8', '6000m'],
  },
  { rule: 'unequal nodes', env: allocation('8(x2),4', { SLURM_MEM_PER_NODE: '8000' }), want: ['5', '4', '3000m'] },
  {
    rule: 'a count splits the nodes',
    env: allocation('8(x2)'),
    set: { 'spark.executor.instances': 4 },
    want: ['4', '4'],
  },
  { rule: 'a size does too', env: allocation('8'), set: { 'spark.executor.cores': 3 }, want: ['2', '3'] },
  { rule: 'room for the overhead', env: allocation('1', { SLURM_MEM_PER_CPU: '1000' }), want: ['1', '1', '616m'] },
  { rule: 'an unused allocation', env: allocation('8'), set: { 'spark.slurm.useAllocation': false }, want: [] },
  { rule: 'total cores', env: {}, set: { 'spark.cores.max': 9, 'spark.executor.cores': 2 }, want: ['4', '2'] },
])('default executors: $rule', ({ env, set = {}, want }) => {
  const conf = withExternalDefaults(parseMaster('slurm'), new Conf(set), env);
  expect(['instances', 'cores', 'memory'].flatMap((name) => conf.getText(`spark.executor.${name}`) ?? [])).toEqual(
    want,
  );
});

test('a command is split at spaces outside quotes, and nothing in it is expanded', () => {
  const command = (text: string) => executorCommand(new Conf({ 'spark.executor.firesteelCommand': text }));
  expect(command(` run --bind="/a b" '$HOME "x"' $(y);z `)).toEqual([
    'run',
    '--bind=/a b',
    '$HOME "x"',
    '$(y);z',
    'executor',
  ]);
  expect(() => command('run "a')).toThrow('expected a closing quote');
});
