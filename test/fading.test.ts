/** Postgres shortens old results as it reads them, and has to cut them just as a running turn does. */
import t from "tap";
import { clip } from "../agent/text.ts";
import { openDatabase } from "../db/database.ts";
import { FADED_LENGTH, rowsBetween } from "../db/history.ts";
import { startSkye } from "./support/skye.ts";

t.test("only the text of a long result loses its middle", async (t) => {
  const skye = await startSkye(t);
  const db = openDatabase(skye.cluster.url);
  t.teardown(() => db.destroy());
  await skye.person().ask("hello");
  const [{ id: scopeId }] = await skye.sql("select scope_id as id from messages limit 1");
  const long = 'Начало "of" a \\ line\n'.repeat(500);
  const items = [
    { role: "tool", callId: "a", text: long },
    { role: "tool", callId: "b", text: "short", pictures: Array(300).fill("/workspace/a.png") },
    { role: "user", text: long },
  ];
  for (const item of items)
    await skye.sql(
      "insert into messages (scope_id, topic, job_id, item, replayed) values ($1, 7, 0, $2, true)",
      [scopeId, item],
    );

  const rows = await rowsBetween(db, { scopeId, topic: 7 }, 0, 1000);
  t.strictSame(
    rows.map(({ item }) => item),
    items.with(0, { ...items[0], text: clip(long, FADED_LENGTH) }),
  );
});
