import { once } from 'node:events';
import { closeSync, globSync, openSync, rmSync, statSync, writeSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { join } from 'node:path';
import { perProcess } from 'firesteel';
import type { Dice } from './random.ts';

/** Harms one application, and nothing else: only slots that hold a connection to it, their executors and its files. */
export async function startSaboteur(scratchFolder: string, dice: Dice) {
  const slots = new Map<Socket, { slot: number; executor: number }>();
  const server = createServer((socket) => {
    socket.on('error', () => {}).on('close', () => slots.delete(socket));
    socket.on('data', (text) => slots.set(socket, JSON.parse(text.toString())));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;

  function kill(which: 'slot' | 'executor') {
    const pid = dice.pick([...slots.values()])?.[which];
    for (const [socket, pids] of slots) if (pids[which] === pid) slots.delete(socket);
    return pid > 1 && process.kill(pid, 'SIGKILL');
  }
  function harmFile(pattern: string, harm: (file: string) => void) {
    const name = dice.pick(globSync(`*/${pattern}`, { cwd: scratchFolder }).sort());
    if (name !== undefined) harm(join(scratchFolder, name));
    return name !== undefined;
  }
  function overwrite(file: string) {
    const descriptor = openSync(file, 'r+');
    writeSync(descriptor, Buffer.alloc(4, 0xa5), 0, 4, dice.between(0, Math.max(statSync(file).size - 4, 0)));
    closeSync(descriptor);
  }
  const faults = {
    'killed slot': () => kill('slot'),
    'killed executor': () => kill('executor'),
    'deleted shuffle file': () => harmFile('shuffle_*[0-9]', rmSync),
    'damaged shuffle file': () => harmFile('shuffle_*[0-9]', overwrite),
    'deleted cached block': () => harmFile('rdd_*[0-9]', rmSync),
  };

  return {
    /** A task that reads its value makes its slot a target. */
    enlistment: perProcess(() => {
      const socket = connect(port, '127.0.0.1').on('error', () => {});
      return socket.unref().write(JSON.stringify({ slot: process.pid, executor: process.ppid }));
    }),
    /** Gives the fault's name, if it found a target. */
    strike(): string | undefined {
      const [name, fault] = dice.pick(Object.entries(faults));
      try {
        return fault() ? name : undefined;
      } catch (error) {
        if (['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code!)) return undefined;
        throw error;
      }
    },
    [Symbol.dispose]: () => void server.close(),
  };
}
