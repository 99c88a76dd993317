import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { CLI, start } from '../../testing/processes.ts';
import { program } from '../../testing/tools.ts';

/** Mounts a host's own files over the folder that hides every host's, and runs a command there. */
const ENTER = 'mount --bind "$1" "$2" && cd "$2" && shift 2 && exec "$@"';

/**
 * Machines on a network that has no way out: each is a network namespace, joined by a bridge in another. Each sees its
 * own files at `folder`, where the test sees all of them by name. Making them takes root.
 */
export function createNetwork(folder: string) {
  const prefix = `firesteel-${randomBytes(3).toString('hex')}`;
  const ip = (command: string) => execFileSync(program('ip'), command.split(' '));
  function namespace(name: string) {
    ip(`netns add ${prefix}-${name}`);
    onTestFinished(() => void ip(`netns delete ${prefix}-${name}`));
    return `${prefix}-${name}`;
  }
  const hub = namespace('switch');
  ip(`-n ${hub} link add hub up type bridge`);
  let count = 0;

  return function addHost(name: string, env: NodeJS.ProcessEnv) {
    const [own, address, files] = [namespace(name), `10.77.0.${++count}`, join(folder, name)];
    ip(`-n ${hub} link add port${count} up master hub type veth peer name eth0 netns ${own}`);
    ip(`-n ${own} address add ${address}/24 dev eth0`);
    for (const device of ['lo', 'eth0']) ip(`-n ${own} link set ${device} up`);
    mkdirSync(files, { recursive: true });
    const nft = (input: string) =>
      execFileSync(program('ip'), ['netns', 'exec', own, program('nft'), '-f', '-'], { input });
    const inside = (command: string[]) => ['netns', 'exec', own, 'sh', '-c', ENTER, 'sh', files, folder, ...command];
    return {
      address,
      files,
      /** Starts `firesteel`, which is killed when the test ends. */
      firesteel(args: string[]) {
        const running = start(program('ip'), inside([process.execPath, CLI, ...args]), {
          env: { ...env, FIRESTEEL_HOME: join(folder, 'home'), TMPDIR: folder },
        });
        onTestFinished(() => void running.child.kill('SIGKILL'));
        return running;
      },
      /** Drops its packets without a word, as a pulled cable does. */
      cutOff() {
        nft(`table inet cut {
          chain in { type filter hook input priority 0; iifname eth0 drop; }
          chain out { type filter hook postrouting priority 0; oifname eth0 drop; }
        }`);
      },
      reconnect: () => void nft('delete table inet cut'),
      /** All that runs on this host. */
      pids: () => ip(`netns pids ${own}`).toString().split('\n').filter(Boolean).map(Number),
    };
  };
}
