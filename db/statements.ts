/**
 * Prepared statements. Planning costs more than running most of Skye's queries, and kysely does not name them.
 * One that was prepared before a change to its tables fails from then on, so a statement is named only where
 * it can be tried again: outside a transaction, or first in one.
 */
import pg from "pg";

export interface Connection {
  query(text: string, values: unknown[]): Promise<pg.QueryResult>;
  release(): void;
}

const MAX_PREPARED_STATEMENTS = 500;

/** A result with other columns is 0A000. A parameter of its column's former type is of class 22 or 42. */
const mayBeStale = (error: unknown) =>
  error instanceof pg.DatabaseError && /^(0A|22|42)/.test(error.code ?? "");

export function preparing(client: pg.PoolClient): Connection {
  const names = new Map<string, string>();
  let transaction: { begin: string; isEmpty: boolean } | undefined;
  let isStale = false;

  function nameOf(text: string): string | undefined {
    if (!names.has(text) && names.size < MAX_PREPARED_STATEMENTS) names.set(text, `s${names.size}`);
    return names.get(text);
  }

  function follow(text: string): void {
    if (/^(begin$|start transaction)/.test(text)) transaction = { begin: text, isEmpty: true };
    else if (text === "commit" || text === "rollback") transaction = undefined;
    else if (transaction) transaction.isEmpty = false;
  }

  return {
    async query(text, values) {
      const canRetry = !transaction || transaction.isEmpty;
      const name = canRetry && !isStale && values.length > 0 ? nameOf(text) : undefined;
      follow(text);
      try {
        return await client.query({ text, values, name });
      } catch (error) {
        if (!mayBeStale(error)) throw error;
        isStale = true;
        if (!name) throw error;
        if (transaction) await client.query(`rollback; ${transaction.begin}`);
        return client.query({ text, values });
      }
    },
    // Closing it drops all its plans, those of triggers too.
    release: () => client.release(isStale),
  };
}
