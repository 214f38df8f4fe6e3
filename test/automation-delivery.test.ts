import t from "tap";
import { create, createHook } from "./support/automations.ts";
import { prose, say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";

const skye = await startSkye(t);

t.test("a reminder that the model writes as prose is still sent", async (t) => {
  const ann = skye.person();
  const { id } = await create(ann, { task: "Remind about pills", at: "2099-01-01T09:00Z" });
  const replies = [prose("Pills!"), say("Pills!")];
  skye.model.intercept = () => replies.shift();
  await skye.sql("update automations set next_run_at = now() where id = $1", [id]);
  t.equal((await ann.next()).text, "Pills!");
});

t.test("an automation pauses where Skye may not write", async (t) => {
  const hook = await createHook(skye.person(), { task: "Muted task" });
  const description = "Bad Request: not enough rights to send text messages to the chat";
  skye.telegram.intercept = (method) => (method === "sendMessage" ? { status: 400, description } : undefined);
  for (const body of ["one", "two"]) {
    await hook.post(body);
    await skye.settled();
  }
  t.equal(skye.model.about("Muted task").length, 1);
  t.equal((await hook.post("three")).status, 409);
});
