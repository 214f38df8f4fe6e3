import t from "tap";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";

const skye = await startSkye(t, { SKYE_MODELS: Array.from({ length: 94 }, (_, n) => `model-${n}`).join() });
const { owner } = skye;

/** Inserts `count` rows for a new person. `values` may use the scope's `id` and the row's `n`. */
async function personWith(count, into, values) {
  const person = skye.person();
  await person.ask("/start");
  await skye.sql(
    `insert into ${into} select ${values} from scopes, generate_series(1, ${count}) n where chat_id = $1`,
    [person.id],
  );
  return person;
}

t.test("recall and search_history say when more match than they show", async (t) => {
  const ann = await personWith(25, "facts (scope_id, fact)", "id, 'Owns cat number ' || n");
  t.match(await use(ann, "recall", { query: "cat" }), "More facts match than these 20");
  const bob = await personWith(
    25,
    "messages (scope_id, topic, job_id, item, replayed, said)",
    `id, 0, 0, '{"role": "user"}', false, repeat('lighthouse ', 100)`,
  );
  t.match(await use(bob, "search_history", { query: "lighthouse" }), /\[excerpt\][^]*10 of 25 matches/);
});

t.test("menus say how much they leave out", async (t) => {
  const ann = await personWith(13, "automations (scope_id, topic, kind, name, task)", "id, 0, 'once', n, n");
  t.match((await ann.ask("/automations")).text, "Not shown here: 3 more");
  t.match((await ann.press(await ann.ask("/settings"), "Model")).text, "Not shown here: 5 more");

  await personWith(402, "scopes (kind, chat_id, access)", "'person', 1000 + n, 'banned'");
  t.match((await owner.press(await owner.ask("/admin"), "Banned")).text, "Not shown here: 2 more");
  await personWith(
    207,
    "jobs (scope_id, kind, origin, state, outcome, finished_at)",
    "id, 'message', 'person', 'failed', 'gave up', now()",
  );
  t.match((await owner.press(await owner.ask("/admin"), "Failures")).text, "Not shown here: 7 more");
});
