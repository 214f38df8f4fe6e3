import { sql } from "kysely";
import type { Db } from "./database.ts";
import { DIALOGUE_LIFE, type Question } from "./dialogues.ts";
import type { Scope } from "./scopes.ts";

/** What accepting an update needs to know, fetched together because every update pays for it. */
export interface Arrival {
  scope: Scope | null;
  /** The sender's own scope, which holds their ban or ownership. */
  sender: Pick<Scope, "access" | "is_owner"> | null;
  /**
   * What the sender was asked in this topic and has not answered yet. An anonymous admin presses as
   * themselves but writes as the group, so for them it is the topic's latest.
   */
  question: (Question & { askedId: number }) | null;
  /** People's jobs that this chat has waiting or running. */
  backlog: number;
  /** Whether a new job would have to wait. */
  busy: boolean;
  /** Whether a message of theirs waits here for its remainder. */
  continues: boolean;
}

/** Records an update's id. Returns null for a repeat. */
export async function recordUpdate(
  tx: Db,
  update: { id: number; chatId: number; senderId: number; topic: number },
): Promise<Arrival | null> {
  const { id, chatId, senderId, topic } = update;
  const { rows } = await sql<Arrival>`
    with fresh as (insert into updates (id) values (${id}) on conflict do nothing returning id)
    select to_json(s) as scope, pending.*,
      (select json_build_object('access', access, 'is_owner', is_owner) from scopes
        where chat_id = ${senderId}) as sender,
      (select question::jsonb || jsonb_build_object('askedId', sender_id) from dialogues
        where scope_id = s.id and (sender_id = ${senderId} or s.chat_id = ${senderId}) and topic = ${topic}
          and created_at > now() - ${DIALOGUE_LIFE}::interval order by created_at desc limit 1) as question
    from fresh left join scopes s on ${chatId} in (s.chat_id, s.former_chat_id), lateral (
      select count(*) > 0 as busy, count(*) filter (where origin <> 'automation') as backlog,
        count(*) filter (where kind = 'message' and state = 'waiting'
        and sender_id = ${senderId} and topic = ${topic} and run_at > now()) > 0 as continues
      from jobs where scope_id = s.id and state in ('waiting', 'running')
    ) pending`.execute(tx);
  return rows[0] ?? null;
}
