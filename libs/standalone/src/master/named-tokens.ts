import { hashToken, newToken, RpcError } from '@firesteel/rpc';
import { ANONYMOUS, ROLES, type Caller, type NamedToken, type Role, type Tokens } from '../api.ts';
import type { Database } from './database.ts';

export const ADMIN: Caller = { name: 'admin', role: 'admin' };

export class NamedTokens implements Tokens {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  create(name: string, role: Role): string {
    if (!/^\w[\w.@-]{0,63}$/.test(name)) {
      throw new RpcError('invalid', "A token's name has 1 to 64 letters, digits or any of _ . @ -");
    }
    if (!ROLES.includes(role)) throw new RpcError('invalid', `A token's role is one of ${ROLES.join(', ')}`);
    if (name === ADMIN.name || name === ANONYMOUS.name) throw new RpcError('invalid', `The name ${name} is reserved`);
    const token = newToken();
    if (
      this.#database.run('INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?)', name, role, hashToken(token), Date.now())
    ) {
      return token;
    }
    throw new RpcError('conflict', `There is a token named ${name} already. Revoke it first`);
  }

  list(): NamedToken[] {
    return this.#database
      .all<NamedToken>('SELECT name, role, createdAt FROM tokens ORDER BY name')
      .map((row) => ({ ...row }));
  }

  revoke(name: string): boolean {
    return this.#database.run('DELETE FROM tokens WHERE name = ?', name) > 0;
  }

  /** The look-up is by hash, so its time says nothing about any token. */
  holderOf(token: string): Caller | undefined {
    const row = this.#database.get<Caller>('SELECT name, role FROM tokens WHERE hash = ?', hashToken(token));
    return row && { ...row };
  }

  [Symbol.dispose](): void {
    this.#database[Symbol.dispose]();
  }
}
