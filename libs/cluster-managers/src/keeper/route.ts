import { createSocket } from 'node:dgram';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';

/** This machine's address on the way to a host, which is the one that the host's neighbours most likely reach. */
export async function addressTowards(host: string): Promise<string> {
  const { address, family } = await lookup(host.replace(/^\[(.*)\]$/, '$1'), { order: 'ipv4first' }).catch((error) => {
    throw new Error(`Cannot find the host ${host} (${error.code})`);
  });
  await using socket = createSocket(family === 6 ? 'udp6' : 'udp4');
  // Connecting a UDP socket picks a route and sends nothing, so any port will do.
  socket.connect(1, address);
  await once(socket, 'connect');
  return socket.address().address;
}
