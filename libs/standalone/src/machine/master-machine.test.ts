import { Conf, type Settings } from '@firesteel/config';
import { describe, expect, test } from 'vitest';
import type { MasterEffect, MasterEvent } from './events.ts';
import { MasterMachine } from './master-machine.ts';

const GIB = 1024 ** 3;
const workerSpec = (id, cores = 10, gib = 64) => ({ id, host: `host-${id}`, cores, memoryBytes: gib * GIB });
const driverSpec = (id, more = {}) => ({
  id,
  owner: 'me',
  cores: 0,
  memoryBytes: GIB,
  supervise: false,
  submittedAt: 0,
  ...more,
});
const appSpec = (id, more = {}) => ({ id, name: id, owner: 'me', startedAt: 0, ...more });

/** A machine, with the latest of what it has told others. */
function master(settings: Settings = {}) {
  const machine = new MasterMachine(new Conf(settings));
  const drivers = {};
  const allocations = {};
  let now = 0;
  const step = (event: MasterEvent) => {
    const effects = machine.step(event, now);
    for (const effect of effects) {
      if (effect.type === 'driverChanged') drivers[effect.driver.id] = effect.driver;
      if (effect.type === 'allocationChanged') allocations[effect.appId] = effect.allocation;
    }
    return effects;
  };
  return {
    machine,
    drivers,
    allocations,
    step,
    join: (worker, held = {}) => step({ type: 'workerRegistered', worker, driverIds: [], executors: [], ...held }),
    submit: (id, more = {}) => step({ type: 'driverSubmitted', driver: driverSpec(id, more) }),
    end: (driverId, state = 'FINISHED', workerId = drivers[driverId].workerId) =>
      step({ type: 'driverEnded', driverId, workerId, outcome: { state } }),
    register: (id, more = {}, wantedCores = Infinity) =>
      step({ type: 'applicationRegistered', application: appSpec(id, more), wantedCores }),
    pass: (ms) => ((now += ms), step({ type: 'tick' })),
    states: () => Object.values(drivers).map(({ state }) => state),
    coresByWorker: (appId) =>
      [...machine.workers.keys()].map((id) =>
        allocations[appId].executors.reduce((sum, each) => sum + (each.workerId === id ? each.cores : 0), 0),
      ),
    /** Does as a driver does once its tasks end. */
    giveBack(appId) {
      for (const { executorId, cores, coresToGiveBack } of allocations[appId].executors) {
        step({ type: 'executorShrunk', appId, executorId, cores: cores - coresToGiveBack });
      }
    },
  };
}

const only = (effects: MasterEffect[], type) => effects.filter((effect) => effect.type === type);

describe('executors', () => {
  test.for([
    { rule: 'eight cores spread evenly', app: { maxCores: 8 }, spreadOut: true, want: [3, 3, 2] },
    { rule: 'sixteen cores spread evenly', app: { maxCores: 16 }, spreadOut: true, want: [6, 5, 5] },
    { rule: 'eight cores pack onto one worker', app: { maxCores: 8 }, spreadOut: false, want: [8, 0, 0] },
    { rule: 'sixteen cores fill one worker first', app: { maxCores: 16 }, spreadOut: false, want: [10, 6, 0] },
    { rule: 'only whole executors spread', app: { maxCores: 20, executorCores: 3 }, spreadOut: true, want: [6, 6, 6] },
    { rule: 'only whole executors pack', app: { maxCores: 20, executorCores: 3 }, spreadOut: false, want: [9, 9, 0] },
    {
      rule: 'each executor needs its memory free',
      app: { executorCores: 3, executorMemoryBytes: 40 * GIB },
      spreadOut: true,
      want: [3, 3, 3],
    },
  ])('$rule', ({ app, spreadOut, want }) => {
    const m = master({ 'spark.deploy.spreadOut': spreadOut });
    for (const id of 'abc') m.join(workerSpec(id));
    m.register('app', app);
    expect(m.coresByWorker('app')).toEqual(want);
  });

  test('without a size, each worker gets one executor with all its cores, and applications are served in order', () => {
    const m = master({ 'spark.deploy.shareCores': false });
    m.register('first', { maxCores: 7 });
    m.register('second');
    m.register('third');
    expect(only(m.join(workerSpec('a')), 'launchExecutor')).toMatchObject([
      { appId: 'first', cores: 7 },
      { appId: 'second', cores: 3 },
    ]);
    expect(m.allocations.third.waitingReason).toMatch(/^Waiting for a worker to have 1 core/);
    expect(m.allocations.first.executors).toMatchObject([{ coresToGiveBack: 0 }]);
  });

  test('an application gives cores back to a newcomer, and gets them again afterwards', () => {
    const m = master();
    m.join(workerSpec('a', 4));
    m.register('first');
    m.register('second');
    expect(m.allocations.first.executors).toMatchObject([{ cores: 4, coresToGiveBack: 2 }]);
    m.giveBack('first');
    expect([m.coresByWorker('first'), m.coresByWorker('second')]).toEqual([[2], [2]]);
    const effects = m.step({ type: 'applicationLeft', appId: 'second' });
    expect(only(effects, 'killExecutor')).toHaveLength(1);
    expect(only(effects, 'resizeExecutor')).toMatchObject([{ appId: 'first', executorId: '0', cores: 4 }]);
  });

  test('nothing is taken back for an application that could not use it', () => {
    const m = master();
    m.join(workerSpec('a', 4, 8));
    m.register('first');
    m.register('huge', { executorMemoryBytes: 9 * GIB });
    m.register('idle', {}, 0);
    expect(m.allocations.first.executors).toMatchObject([{ cores: 4, coresToGiveBack: 0 }]);
    expect(m.allocations.huge.waitingReason).toBe('No worker is large enough for an executor of 1 core and 9.0 GiB');
  });

  test('an application fails after ten executors in a row fail, unless one runs or one started in between', () => {
    const m = master();
    m.join(workerSpec('a', 2));
    m.register('app', { executorCores: 1 });
    const newest = () => ({ appId: 'app', executorId: m.allocations.app.executors.at(-1).executorId });
    const crash = (times, key = newest) =>
      Array.from({ length: times }, () =>
        m.step({ type: 'executorExited', ...key(), exitCode: 1, reason: 'boom' }),
      ).flat();

    expect(only(crash(9), 'applicationRemoved')).toEqual([]);
    m.step({ type: 'executorRunning', ...newest() });
    expect(only(crash(9), 'applicationRemoved')).toEqual([]);
    m.step({ type: 'executorRunning', appId: 'app', executorId: '0' });
    expect(only(crash(10), 'applicationRemoved')).toEqual([]);
    const last = crash(1, () => ({ appId: 'app', executorId: '0' }));
    expect(only(last, 'applicationRemoved')).toMatchObject([
      { failure: '11 executors in a row failed. The last one: boom' },
    ]);
  });
});

test('a worker on which executors keep failing is left alone for a minute, while they run on another', () => {
  const m = master({ 'spark.deploy.maxExecutorRetries': 1, 'spark.worker.timeout': '1h' });
  for (const id of 'ab') m.join(workerSpec(id, 1));
  m.register('app');
  m.step({ type: 'executorRunning', appId: 'app', executorId: '0' });
  m.step({ type: 'executorExited', appId: 'app', executorId: '1', exitCode: 1, reason: 'boom' });
  m.pass(59_999);
  expect(m.coresByWorker('app')).toEqual([1, 0]);
  expect(only(m.pass(1), 'launchExecutor')).toMatchObject([{ workerId: 'b' }]);
});

describe('drivers', () => {
  test('drivers go before executors, and one that fits nowhere does not block the next', () => {
    const m = master();
    m.register('app');
    m.submit('huge', { cores: 100 });
    m.submit('small', { cores: 1 });
    m.join(workerSpec('a', 4));
    expect(m.states()).toEqual(['SUBMITTED', 'RUNNING']);
    expect(m.coresByWorker('app')).toEqual([3]);
    expect(m.machine.waitingReason('huge')).toBe('No worker is large enough for a driver of 100 cores and 1.0 GiB');
  });

  test('at most spark.deploy.maxDrivers run, oldest first', () => {
    const m = master({ 'spark.deploy.maxDrivers': 1 });
    m.join(workerSpec('a'));
    for (const [at, cores] of [0, 1, 0].entries()) m.submit(`d${at}`, { cores, submittedAt: at });
    expect(m.machine.waitingReason('d1')).toContain('spark.deploy.maxDrivers');
    m.end('d0');
    expect(m.states()).toEqual(['FINISHED', 'RUNNING', 'SUBMITTED']);
  });

  test.for([
    { rule: 'six drivers on four cores leave cores for executors', driver: { cores: 1 }, running: 2 },
    { rule: 'six drivers leave memory for executors', driver: { memoryBytes: 2 * GIB }, running: 2 },
    {
      rule: 'drivers leave room for an executor of the size that they need',
      driver: { executorMemoryBytes: 7 * GIB },
      running: 1,
    },
  ])('$rule', ({ driver, running }) => {
    const m = master();
    m.join(workerSpec('a', 4, 8));
    for (const id of 'uvwxyz') m.submit(id, driver);
    expect(m.machine.runningDrivers.size).toBe(running);
    m.register('app', { driverId: 'u', executorMemoryBytes: driver.executorMemoryBytes });
    expect(m.coresByWorker('app')[0]).toBeGreaterThan(0);
  });

  test('executors make way for a waiting driver', () => {
    const m = master();
    m.join(workerSpec('a', 4, 8));
    m.register('app');
    m.submit('d', { cores: 1, memoryBytes: 4 * GIB });
    expect(m.machine.waitingReason('d')).toBe('Waiting for executors to free 1 core and 4.0 GiB');
    m.giveBack('app');
    expect([m.states(), m.coresByWorker('app')]).toEqual([['RUNNING'], [2]]);
  });

  test('a kill ends a waiting driver at once, a running one when its worker confirms, and no other', () => {
    const m = master({ 'spark.deploy.maxDrivers': 1 });
    const kill = (driverId) => m.step({ type: 'killRequested', driverId });
    m.join(workerSpec('a'));
    m.submit('running');
    m.submit('waiting');
    expect(kill('waiting').at(-1)).toMatchObject({ success: true });
    expect(kill('running').slice(-2)).toMatchObject([{ type: 'killDriver', workerId: 'a' }, { success: true }]);
    expect(m.states()).toEqual(['RUNNING', 'KILLED']);
    expect(only(m.end('running', 'KILLED'), 'launchDriver')).toEqual([]);
    expect(m.states()).toEqual(['KILLED', 'KILLED']);
    expect([...kill('running'), ...kill('unknown')]).toMatchObject([{ success: false }, { success: false }]);
  });

  test('a driver is killed at its deadline, waiting or running', () => {
    const m = master({ 'spark.deploy.maxDrivers': 1 });
    m.join(workerSpec('a'));
    for (const id of 'xy') m.submit(id, { deadlineAt: 1000 });
    expect(m.pass(999)).toEqual([]);
    expect(only(m.pass(1), 'killDriver')).toMatchObject([{ driverId: 'x' }]);
    expect(m.drivers.y).toMatchObject({ state: 'KILLED', reason: expect.stringContaining('deadline') });
  });
});

describe('lost workers', () => {
  test.for([
    { rule: 'disconnects', lose: (m) => [m.step({ type: 'workerDisconnected', workerId: 'a' }), m.pass(20_000)] },
    { rule: 'times out', lose: (m) => [m.pass(59_999), m.pass(1)] },
  ])('a worker that $rule loses its executors, and its unsupervised drivers become ERROR', ({ lose }) => {
    const m = master();
    m.join(workerSpec('a'));
    m.submit('d');
    m.register('app');
    const [early, late] = lose(m);
    expect(only(early, 'driverChanged')).toEqual([]);
    expect(only([...early, ...late], 'allocationChanged')[0].allocation).toMatchObject({
      executors: [],
      losses: [{ executorId: '0' }],
    });
    expect(m.drivers.d).toMatchObject({ state: 'ERROR', reason: expect.stringMatching(/^Its worker a was lost/) });
  });

  test('a supervised driver is relaunched under a new id, which a stale report cannot end', () => {
    const m = master();
    m.join(workerSpec('a'));
    m.submit('d', { supervise: true });
    m.pass(60_000);
    m.join(workerSpec('a'), { driverIds: ['d'] });
    const { successorId } = m.drivers.d;
    expect(m.end('d', 'FAILED', 'a')).toEqual([]);
    expect([m.drivers.d.state, m.drivers[successorId].state]).toEqual(['RELAUNCHING', 'RUNNING']);
  });

  test('a supervised driver that was being killed is not relaunched', () => {
    const m = master();
    m.join(workerSpec('a'));
    m.submit('d', { supervise: true });
    m.step({ type: 'killRequested', driverId: 'd' });
    m.pass(60_000);
    expect(m.states()).toEqual(['ERROR']);
  });

  test('a removed worker that beats is told to register again, and to kill what the master no longer knows', () => {
    const m = master();
    m.join(workerSpec('a'));
    m.submit('d');
    m.register('app', {}, 1);
    m.pass(60_000);
    expect(m.step({ type: 'workerHeartbeat', workerId: 'a' })).toEqual([{ type: 'reregister', workerId: 'a' }]);
    const executors = [{ appId: 'app', executorId: '0', cores: 1, memoryBytes: GIB, running: true }];
    expect(
      m.join(workerSpec('a'), { driverIds: ['d'], executors }).filter(({ type }) => type !== 'allocationChanged'),
    ).toMatchObject([
      { type: 'killDriver', driverId: 'd' },
      { type: 'killExecutor', executorId: '0' },
      { type: 'launchExecutor', executorId: '1' },
    ]);
  });
});

describe('recovery', () => {
  function restarted() {
    const m = master();
    const running = (id, more = {}) => ({ ...driverSpec(id), state: 'RUNNING', workerId: 'a', ...more });
    const drivers = [running('adopted'), running('unsent'), running('doomed', { reason: 'Killed by me' })];
    m.step({
      type: 'recovered',
      workers: [workerSpec('a')],
      drivers,
      applications: [appSpec('app')],
      nextDriverNumber: 7,
    });
    return m;
  }
  const executors = [{ appId: 'app', executorId: '4', cores: 2, memoryBytes: GIB, running: true }];

  test('after a restart submit and kill work at once, and placement waits for every worker and application', () => {
    const m = restarted();
    m.submit('new');
    m.submit('unwanted');
    expect(m.step({ type: 'killRequested', driverId: 'unwanted' }).at(-1)).toMatchObject({ success: true });
    expect(m.join(workerSpec('a'), { driverIds: ['adopted', 'doomed'], executors })).toEqual([
      { type: 'killDriver', workerId: 'a', driverId: 'doomed' },
      { type: 'launchDriver', workerId: 'a', driverId: 'unsent' },
    ]);
    expect(m.machine.waitingReason('new')).toContain('restarted');
    expect(only(m.register('app', {}, 2), 'launchDriver')).toMatchObject([{ driverId: 'new' }]);
    expect(m.allocations.app).toMatchObject({ executors: [{ executorId: '4', cores: 2 }], losses: [] });
    expect(m.machine.newDriverId(0)).toBe('driver-19700101000000-0007');
  });

  test('those who do not answer in time are given up', () => {
    const m = restarted();
    m.join(workerSpec('b'), { executors });
    m.submit('new');
    expect(only(m.pass(20_000), 'killExecutor')).toMatchObject([{ workerId: 'b', executorId: '4' }]);
    expect(m.states()).toEqual(['RUNNING', 'ERROR', 'ERROR', 'ERROR']);
  });
});
