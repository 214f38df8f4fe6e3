import { sql } from "kysely";
import type { Db } from "./database.ts";
import { notice, type Notices } from "./notices.ts";
import { insertParcels } from "./outbox.ts";
import { TERMINAL_SCOPE } from "./scopes.ts";

export type AlertKind = Notices["alert"]["kind"];

/** Tells the owners of a fault that only they can mend, at most once in six hours for each kind. */
export async function alertOwners(db: Db, kind: AlertKind): Promise<void> {
  const owners = sql`select id as scope_id, 0 as topic, null::bigint as job_id, false as background,
    null::integer as reply_to from scopes, due where is_owner and id <> ${TERMINAL_SCOPE}`;
  await sql`with due as (
      insert into alerts (kind) values (${kind}) on conflict (kind) do update set created_at = now()
      where alerts.created_at < now() - interval '6 hours' returning kind
    ) ${insertParcels(owners, [notice("alert", { kind })])}`.execute(db);
}
