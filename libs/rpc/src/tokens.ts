import { hash, randomBytes } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import { dirname, join } from 'node:path';
import { firesteelHome } from '@firesteel/config';

export function newToken(): string {
  return randomBytes(32).toString('hex');
}

/** The form in which a token is stored and looked up. */
export function hashToken(token: string): string {
  return hash('sha256', token);
}

/** A test for one token. It compares hashes, so its time reveals neither the token's content nor its length. */
export function tokenMatcher(expected: string): (given: string | undefined) => boolean {
  const expectedHash = hashToken(expected);
  return (given) => given !== undefined && hashToken(given) === expectedHash;
}

export function sameToken(given: string | undefined, expected: string): boolean {
  return tokenMatcher(expected)(given);
}

export function isLoopback(host: string): boolean {
  return ['localhost', '::1', '[::1]'].includes(host.toLowerCase()) || (isIPv4(host) && host.startsWith('127.'));
}

function defaultTokenFile(env: NodeJS.ProcessEnv): string {
  return join(firesteelHome(env), 'token');
}

function readToken(file: string): string {
  const token = readFileSync(file, 'utf8').trim();
  if (token === '') throw new Error(`The token file ${file} is empty`);
  return token;
}

function configuredToken(env: NodeJS.ProcessEnv): string | undefined {
  return env.FIRESTEEL_TOKEN || (env.FIRESTEEL_TOKEN_FILE ? readToken(env.FIRESTEEL_TOKEN_FILE) : undefined);
}

/** A server's token: `FIRESTEEL_TOKEN`, `FIRESTEEL_TOKEN_FILE`, or the default file, which is made on first use. */
export function adminToken(env: NodeJS.ProcessEnv = process.env): string {
  const configured = configuredToken(env);
  if (configured !== undefined) return configured;
  const file = defaultTokenFile(env);
  if (!existsSync(file)) createTokenFile(file);
  return readToken(file);
}

function createTokenFile(file: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // Linking a finished draft lets servers that start together agree on one token, and none reads half of it.
  const draft = `${file}.${randomBytes(6).toString('hex')}`;
  try {
    writeFileSync(draft, `${newToken()}\n`, { mode: 0o600, flush: true });
    linkSync(draft, file);
  } catch (error) {
    if (!existsSync(file)) throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The token to send to `host`. The default file holds this machine's admin token, so it goes to no other machine. */
export function clientToken(host: string, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const file = defaultTokenFile(env);
  return configuredToken(env) ?? (isLoopback(host) && existsSync(file) ? readToken(file) : undefined);
}
