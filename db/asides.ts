/** What automations sent, as it stands in a conversation. */
import { sql } from "kysely";
import type { Db } from "./database.ts";
import { inPlace, type Place } from "./scopes.ts";

const KEPT = 8;

/**
 * Leaves in view only the last few of those sent since the last turn; the rest stay for search and export.
 * Earlier ones are not touched, since requests have begun with them.
 */
export async function trimAsides(db: Db, place: Place): Promise<void> {
  await sql`with unread as (
      select id, row_number() over (order by id desc) as age, count(*) over () as length
      from messages where ${inPlace(place)} and replayed and id > coalesce((
        select id from messages where ${inPlace(place)} and replayed and (item->>'aside' is null or said is null)
        order by id desc limit 1), 0))
    update messages m set replayed = age = ${KEPT},
      item = case when age = ${KEPT} then (item::jsonb || '{"afterGap": true}')::json else item end
    from unread where m.id = unread.id and age >= ${KEPT} and length > ${KEPT}`.execute(db);
}
