import { once } from 'node:events';
import { cpSync, globSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { asyncBufferFromFile, parquetReadObjects } from 'hyparquet';
import { expect, test } from 'vitest';
import { node, ROOT, temporaryFolder, userProject } from '../../e2e/testing/processes.ts';

const example = (name: string) => join(import.meta.dirname, name);
const range = (length: number) => Array.from({ length }, (_, i) => i);
const lines = (text: string) => text.trim().split(/\r?\n/);

async function run(name: string, args: string[], files: Record<string, string | Uint8Array>) {
  const cwd = temporaryFolder(files);
  const { code, stdout, stderr } = await node([example(name), ...args], { cwd, env: { FIRESTEEL_HOME: cwd } });
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const parts = globSync(join(cwd, 'out/part-*')).sort();
  return { stdout, parts, saved: () => parts.flatMap((part) => lines(readFileSync(part, 'utf8'))) };
}

test('visits', async () => {
  const hit = (user, time) => `10.0.0.1 - ${user} [05/Jan/2027:${time}] "GET / HTTP/1.1" 200 12\n`;
  const { stdout, parts } = await run('visits.ts', ['logs/*.gz', 'out'], {
    'logs/a.log.gz': gzipSync(
      hit('ada', '12:00:00 +0000') + hit('-', '12:00:00 +0000') + 'torn li\n' + hit('bo', '09:00:00 +0000'),
    ),
    'logs/b.log.gz': gzipSync(hit('ada', '11:00:00 +0000') + hit('ada', '13:30:00 +0100')),
  });
  const rows = await Promise.all(
    parts.map(async (part) => parquetReadObjects({ file: await asyncBufferFromFile(part) })),
  );
  expect(rows.flat().sort((a, b) => a.user.localeCompare(b.user))).toEqual([
    { user: 'ada', visits: 2, requests: 3, lastSeen: new Date('2027-01-05T12:30Z') },
    { user: 'bo', visits: 1, requests: 1, lastSeen: new Date('2027-01-05T09:00Z') },
  ]);
  expect(stdout).toContain('Unreadable lines: 1\n');
});

test('near-duplicates', async () => {
  const text = (document: number) =>
    range(102)
      .map((i) => `w${document}x${i}`)
      .join(' ');
  const { stdout } = await run('near-duplicates.ts', ['texts'], {
    ...Object.fromEntries(range(40).map((n) => [`texts/${n}.txt`, text(n)])),
    'texts/edited.txt': text(7).replace('w7x50', 'other'),
    'texts/half.txt': text(9).slice(0, 300),
    'texts/shouted.txt': text(3).toUpperCase(),
    'texts/empty.txt': '',
  });
  expect(lines(stdout)).toEqual(['1.00 3.txt shouted.txt', `${(97 / 103).toFixed(2)} 7.txt edited.txt`]);
});

test('enrich', async () => {
  const asked = new Map<number, number>();
  let [open, mostOpen] = [0, 0];
  await using service = createServer(async (request, response) => {
    const id = Number(request.url!.split('/c').at(-1));
    asked.set(id, (asked.get(id) ?? 0) + 1);
    mostOpen = Math.max(mostOpen, ++open);
    await sleep(5);
    open--;
    if (id % 5 === 1 && asked.get(id)! < 3) response.writeHead(503).end();
    else if (id % 5 === 2 && asked.get(id)! < 2) response.destroy();
    else response.writeHead(id === 0 ? 404 : 200).end(JSON.stringify({ tier: id % 3 }));
  }).listen(0, '127.0.0.1');
  await once(service, 'listening');

  const orders = range(100).map((id) => ({ id, customerId: `c${id}` }));
  const { stdout, saved } = await run(
    'enrich.ts',
    ['orders.jsonl', `http://127.0.0.1:${service.address().port}`, 'out'],
    {
      'orders.jsonl': orders.map((order) => JSON.stringify(order)).join('\n'),
    },
  );
  expect(saved().map((line) => JSON.parse(line))).toEqual(
    orders.map((order) => ({ ...order, customer: order.id === 0 ? null : { tier: order.id % 3 } })),
  );
  expect(stdout).toContain('Retries: 60\n');
  expect(mostOpen).toBeGreaterThan(1);
  expect(mostOpen).toBeLessThanOrEqual(8);
});

test('join-exports', async () => {
  const { saved } = await run('join-exports.ts', ['customers.csv', 'orders.csv', 'out'], {
    'customers.csv': '\uFEFFid,name\r\n007,"Bond, James"\r\n7,Sieben\r\n8,=1+1\r\n',
    'orders.csv': 'order;Customer;Total\n1;007;0,10\n2;007;0,20\n3;7;1.200,50\n4;9;5\n',
  });
  expect(saved()).toEqual([
    'id,name,orders,total',
    '007,"Bond, James",2,0.3',
    '7,Sieben,1,1200.5',
    "8,'=1+1,0,0",
    '9,(unknown),1,5',
  ]);
});

test('pagerank', async () => {
  const links = [[1, 2], [2], [0], [2, 4], []];
  let ranks = links.map(() => 1 / 5);
  for (const _ of range(20)) {
    const share = (from: number, to: number) =>
      links[from].length === 0 ? 1 / 5 : Number(links[from].includes(to)) / links[from].length;
    ranks = ranks.map(
      (_, to, old) => 0.15 / 5 + 0.85 * old.reduce((sum, rank, from) => sum + rank * share(from, to), 0),
    );
  }
  const edges = links.flatMap((targets, from) => targets.map((to) => `p${from}\tp${to}\n`));
  const { stdout } = await run('pagerank.ts', ['links.txt'], {
    'links.txt': `# from to\n${edges.join('')}${edges[0]}`,
  });
  expect(lines(stdout)).toEqual(
    ranks
      .map((rank, page) => `${rank.toFixed(6)} p${page}`)
      .sort()
      .reverse(),
  );
});

test('k-means', async () => {
  const centres = [
    [0, 20],
    [30, 5],
    [70, 60],
  ];
  const points = centres.flatMap(([x, y]) =>
    range(121).map((i) => `${x + (i % 11) - 5}, ${y + Math.floor(i / 11) - 5}\n`),
  );
  const { stdout } = await run('k-means.ts', ['points.txt', '3'], { 'points.txt': points.join('') });
  expect(lines(stdout).sort()).toEqual(['0.000 20.000', '30.000 5.000', '70.000 60.000']);
});

test('tested-job passes under a vitest with no settings, and runs as a program', async () => {
  const cwd = userProject({ 'sales.jsonl': '{"country":"US","currency":"USD","amount":10}' });
  cpSync(example('tested-job'), cwd, { recursive: true });
  symlinkSync(join(ROOT, 'node_modules/vitest'), join(cwd, 'node_modules/vitest'));
  const tests = await node(['node_modules/vitest/vitest.mjs', 'run'], { cwd, env: { NO_COLOR: '1' } });
  expect(tests).toMatchObject({ code: 0, stdout: expect.stringContaining('2 passed') });
  expect((await node(['revenue.ts', 'sales.jsonl'], { cwd })).stdout).toBe("Map(1) { 'US' => 9 }\n");
});
