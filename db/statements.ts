/**
 * Prepared statements. Planning costs more than running most of Skye's queries, and kysely does not name them.
 * One that was prepared before a change to its tables can fail from then on, and is run again unprepared.
 */
import pg from "pg";

export interface Connection {
  query(text: string, values: unknown[]): Promise<pg.QueryResult>;
  release(): void;
}

const MAX_PREPARED_STATEMENTS = 500;
const RESULT_CHANGED = "0A000";
/** A parameter that still has its column's former type fails in one of these classes. */
const WRONG_TYPE = /^(22|42)/;
const ALL_COLUMNS = /(\.|(select|returning|,)\s+)\*/;

/** Returns what makes one pool's connections prepare their statements. */
export function createPreparer(): (client: pg.PoolClient) => Connection {
  const names = new Map<string, string>();
  let schemaChanges = 0;

  function nameOf(text: string): string | undefined {
    if (!names.has(text) && names.size < MAX_PREPARED_STATEMENTS) names.set(text, `s${names.size}`);
    return names.get(text);
  }

  return (client) => {
    const changesAtStart = schemaChanges;
    let hasFailed = false;
    let transaction: { begin: string; isEmpty: boolean } | undefined;
    const isStale = () => hasFailed || schemaChanges > changesAtStart;

    function follow(text: string): void {
      if (/^(begin$|start transaction)/.test(text)) transaction = { begin: text, isEmpty: true };
      else if (text === "commit" || text === "rollback") transaction = undefined;
      else if (transaction) transaction.isEmpty = false;
    }

    return {
      async query(text, values) {
        // Later in a transaction a failure undoes earlier work, so there nothing that a new column would break
        // is prepared. A changed type still fails it once, as an outage would.
        const canRetry = !transaction || transaction.isEmpty;
        const prepares = values.length > 0 && !isStale() && (canRetry || !ALL_COLUMNS.test(text));
        const name = prepares ? nameOf(text) : undefined;
        follow(text);
        try {
          return await client.query({ text, values, name });
        } catch (error) {
          const code = (error instanceof pg.DatabaseError && error.code) || "";
          if (code === RESULT_CHANGED) schemaChanges++;
          else if (WRONG_TYPE.test(code)) hasFailed = true;
          else throw error;
          if (!name || !canRetry) throw error;
          if (transaction) await client.query(`rollback; ${transaction.begin}`);
          return client.query({ text, values });
        }
      },
      // Closing it drops all its plans, those of triggers too.
      release: () => client.release(isStale()),
    };
  };
}
