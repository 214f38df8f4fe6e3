import t from "tap";
import { startSkye } from "./support/skye.ts";
import { until } from "./support/util.ts";

const COUNT = 1000;

t.test("two processes fire 1,000 schedules once each, through a kill -9 of the leader", async (t) => {
  const skye = await startSkye(t);
  const leader = skye.process;
  await skye.spawn();
  const people = Array.from({ length: COUNT }, () => skye.person());
  await skye.sql(
    `with made as (insert into scopes (kind, chat_id) select 'person', unnest($1::bigint[]) returning id)
    insert into automations (scope_id, topic, kind, name, task, verbatim, cron, next_run_at)
    select id, 0, (array['once', 'cron'])[1 + id % 2], 'Test', 'Due', true,
      case when id % 2 = 1 then '0 9 1 1 *' end, now() from made`,
    [people.map(({ id }) => id)],
  );
  const count = async (rows) => Number((await skye.sql(`select count(*) from ${rows}`))[0].count);
  await until(() => count("jobs"), "the first firings");
  await leader.stop("SIGKILL");
  const sentBefore = new Set(skye.telegram.sent.map((message) => message.chat_id));
  await until(async () => (await count("jobs")) >= COUNT, "all firings", 60_000);
  await skye.settled(90_000);

  t.equal(await count("jobs"), COUNT);
  t.equal(await count("(select distinct scope_id from jobs where state = 'done') done"), COUNT);
  t.equal(await count("messages"), COUNT);
  // Only a send that Telegram took just as its process died can be repeated.
  const wrong = people.filter((who) => !sentBefore.has(who.id) && who.received().length !== 1);
  t.equal(wrong.length, 0);
});
