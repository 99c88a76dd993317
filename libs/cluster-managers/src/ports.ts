/** The ports of a driver and its executors. Each admits only those who know the application's secret. */
import type { Conf, HostPort } from '@firesteel/config';
import type { BlockProtocol } from '@firesteel/executor/remote';
import { connect, listen, RpcError, tokenMatcher, type Limits, type Peer, type RpcServer } from '@firesteel/rpc';

export interface PortOptions<Remote> extends HostPort, Limits {
  service: 'executors' | 'blocks';
  conf: Conf;
  secret: string;
  /** What to tell a user whose address cannot be bound. */
  advice: string;
  accept(peer: Peer<Remote>): object;
}

export function encryption(isEnabled: boolean, secret: string): { sharedSecret: string } | undefined {
  return isEnabled ? { sharedSecret: secret } : undefined;
}

export async function openPort<Remote>(options: PortOptions<Remote>): Promise<RpcServer> {
  const { conf, secret, host, port: first } = options;
  const isSecret = tokenMatcher(secret);
  const last = first === 0 ? 0 : Math.min(first + conf.get('spark.port.maxRetries'), 65535);
  for (let port = first; ; port++) {
    try {
      return await listen<Remote>({
        ...options,
        port,
        tls: encryption(conf.get('spark.network.crypto.enabled'), secret),
        accept({ service, token }, peer) {
          if (!isSecret(token)) throw new RpcError('unauthenticated', "This port needs its application's secret");
          if (service !== options.service) throw new RpcError('invalid', `This port serves ${options.service}`);
          return options.accept(peer);
        },
      });
    } catch (cause) {
      const { code, message } = cause as NodeJS.ErrnoException;
      if (code === 'EADDRINUSE' && port < last) continue;
      throw new Error(`Cannot open a port for ${options.service} on ${host}: ${message}. ${options.advice}`, { cause });
    }
  }
}

/** How a `BlockClient` reaches the executor at this address. */
export function blocksAt(
  address: HostPort,
  conf: Conf,
  secret: string,
): (signal: AbortSignal) => Promise<Peer<BlockProtocol>> {
  const tls = encryption(conf.get('spark.network.crypto.enabled'), secret);
  const timeoutMs = conf.get('spark.network.timeout');
  return async (signal) => {
    const peer = await connect<BlockProtocol>({ ...address, service: 'blocks', token: secret, tls, timeoutMs, signal });
    peer.unref();
    return peer;
  };
}
