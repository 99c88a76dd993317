import { connect } from 'node:net';

const CONNECTIONS = 16;

/**
 * Successful status requests a second, over kept connections. It writes HTTP by hand because it shares the cores
 * with the server, and a client library would cost more than an answer does.
 */
export async function statusRate(master: string, token: string, ids: string[], seconds: number): Promise<number> {
  const { hostname, host, port } = new URL(master);
  const endAt = performance.now() + seconds * 1000;
  let answers = 0;

  const keepAsking = (): Promise<void> => {
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const socket = connect(Number(port), hostname).setEncoding('latin1').on('error', reject);
    let reply = '';
    const ask = (): void => {
      const id = ids[Math.floor(Math.random() * ids.length)];
      socket.write(
        `GET /v1/submissions/status/${id} HTTP/1.1\r\nHost: ${host}\r\nAuthorization: Bearer ${token}\r\n\r\n`,
      );
    };
    socket.on('close', resolve).on('data', (text: string) => {
      reply += text;
      if (!reply.endsWith('}')) return;
      if (!/"success" ?: ?true/.test(reply)) socket.destroy(new Error(`A status request failed: ${reply}`));
      answers++;
      reply = '';
      if (performance.now() < endAt) ask();
      else socket.end();
    });
    ask();
    return promise;
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, keepAsking));
  return answers / seconds;
}
