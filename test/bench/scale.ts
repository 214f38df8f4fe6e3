/** The same turn on an empty database and on a large one. */
import { printTable } from "./measure.ts";
import { benchSkye } from "./subjects.ts";
import { compare, round } from "./turns.ts";

const FILL = `
  insert into scopes (kind, chat_id) select 'person', 1000 + n from generate_series(1, 100000) n;
  insert into messages (scope_id, topic, job_id, item, replayed, said)
    select s.id, 0, 0, json_build_object('role', 'user', 'text', md5(s.id || ':' || n)), true, 'said ' || n
    from generate_series(1, 10) n, scopes s where s.chat_id < 200000;
  insert into facts (scope_id, fact) select id, 'A fact' from scopes where chat_id < 200000;
  insert into usage select id, (now() at time zone 'utc')::date, 100 from scopes where chat_id < 200000;
  insert into jobs (scope_id, kind, origin, state, finished_at)
    select id, 'message', 'person', 'done', now() from scopes, generate_series(1, 3) where chat_id < 200000;
  insert into updates select -n from generate_series(1, 300000) n;
  analyze; checkpoint`;

export async function scale(t) {
  const subjects = [await benchSkye(t), await benchSkye(t)];
  // Filled while it runs, so that plans made for small tables would show.
  await round(subjects[1]);
  for (const statement of FILL.split(";")) await subjects[1].skye.sql(statement);
  const { latency, cpu } = await compare(subjects);
  const row = (name, [small, large]) => [name, small, large, large / small, "2"];
  printTable(
    ["", "Empty", "A million messages, 100,000 scopes", "Ratio", "Target"],
    [row("Webhook to answer, median, ms", latency), row("CPU for a turn, ms", cpu)],
  );
}
