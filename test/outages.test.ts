/** The faults that the chaos and full-disk runs found, each on its own. */
import t from "tap";
import { call, say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { gate, until } from "./support/util.ts";

const skye = await startSkye(t);
const textsOf = (who) => who.received().map((message) => message.text);

await skye.sql(`create function refuse() returns trigger language plpgsql as $$
  begin
    if nextval(tg_argv[0]) <= tg_argv[1]::int then raise disk_full; end if;
    return null;
  end $$`);

/** Makes the first `times` such writes for this person fail as they do on a full disk. */
async function refuse(who, event, times) {
  await who.ask("/help");
  await skye.settled();
  const [{ id }] = await skye.sql("select id from scopes where chat_id = $1", [who.id]);
  await skye.sql(`create sequence tries${id}; create trigger full${id} after ${event} for each row
    when (${event.startsWith("delete") ? "old" : "new"}.scope_id = ${id}) execute function refuse(tries${id}, ${times})`);
}

t.test("a full disk costs no answer and no model call, and repeats no message", async (t) => {
  const [ann, bob, eve] = [skye.person(), skye.person(), skye.person()];
  await refuse(ann, "insert on outbox", 6);
  await refuse(bob, "insert on facts", 6);
  await refuse(eve, "delete on outbox", 42);
  skye.model.on("Bob's", call("remember", { fact: "Likes tea" }), say("Saved"));
  await Promise.all([ann.send("Ann's"), bob.send("Bob's"), eve.send("Eve's")]);
  await skye.settled(60_000);
  t.same(
    [ann, bob, eve].map((who) => textsOf(who).slice(1)),
    [["echo: Ann's"], ["Saved"], ["echo: Eve's"]],
  );
  t.same(
    ["Ann's", "Bob's"].map((marker) => skye.model.about(marker).length),
    [1, 2],
  );
  t.equal((await skye.sql("select from facts")).length, 1);
});

t.test("after a break with Postgres, the next leader lets the last one record what it sent", async (t) => {
  await skye.spawn();
  const ann = skye.person();
  await refuse(ann, "delete on outbox", 1);
  const [arrived, reply] = [gate(), gate()];
  skye.telegram.intercept = (method) =>
    method === "sendMessage" ? (arrived.open(), reply.opened) : undefined;
  await ann.send("Once");
  await arrived.opened;
  // The leader last, so that the other process cannot take over before it is cut off too.
  await skye.sql(`select pg_terminate_backend(pid) from pg_stat_activity
    where backend_type = 'client backend' and pid <> pg_backend_pid()
    order by pid in (select pid from pg_locks where locktype = 'advisory' and objsubid = 2)`);
  reply.open();
  await until(() => ann.unread().length > 0);
  await skye.settled();
  t.same(textsOf(ann).slice(1), ["echo: Once"]);
});
