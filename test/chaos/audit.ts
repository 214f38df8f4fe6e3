/** Triggers in the run's own database that note what was committed, since Skye deletes most of it again. */
export const AUDIT = `
create schema audit;
create table audit.log (
  id bigint generated always as identity,
  tx bigint default txid_current(),
  subject text,
  scope bigint,
  fields json
);
create function audit.note() returns trigger language plpgsql as $$
begin
  insert into audit.log (subject, scope, fields)
  values (tg_table_name, new.scope_id, to_jsonb(new) - 'file' - 'words');
  return null;
end $$;
create trigger added after insert on jobs for each row execute function audit.note();
create trigger changed after update on jobs for each row
  when (new.opened <> old.opened or new.state <> old.state and new.state <> 'running')
  execute function audit.note();
create trigger added after insert on outbox for each row execute function audit.note();
create trigger added after insert on messages for each row execute function audit.note();
create trigger added after insert or update on facts for each row execute function audit.note();
create trigger added after insert on automations for each row execute function audit.note();
`;

/** The notes by chat and table, oldest first. */
export async function readAudit({ skye, chats }) {
  const rows = await skye.sql(
    "select tx, subject, fields, chat_id from audit.log join scopes on scopes.id = scope order by log.id",
  );
  const byChat = Map.groupBy(rows, (row) => row.chat_id);
  return chats.map((chat) => {
    const own = byChat.get(chat.id) ?? [];
    const of = (table) =>
      own.filter((row) => row.subject === table).map(({ tx, fields }) => ({ ...fields, tx }));
    const tables = ["jobs", "outbox", "messages", "facts", "automations"];
    return { chat, ...Object.fromEntries(tables.map((table) => [table, of(table)])) };
  });
}

/** Each takes one guard away, in the run's own database alone, to show that the checks notice. */
export const SABOTAGE = {
  // Shadows the one-key form only, so that there is still one leader.
  lock: `create function public.pg_try_advisory_lock(bigint) returns boolean language sql return true;
    alter database postgres set search_path = public, pg_catalog`,
  dedup: `alter table updates drop constraint updates_pkey;
    create function forget_delivery() returns trigger language plpgsql as
      $$ begin new.delivery = null; return new; end $$;
    create trigger forgetful before insert on automation_runs for each row execute function forget_delivery()`,
  scopes: `create function misfile() returns trigger language plpgsql as
      $$ begin new.scope_id = (select max(id) from scopes); return new; end $$;
    create trigger careless before insert on facts for each row execute function misfile()`,
};
