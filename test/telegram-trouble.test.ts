/** Outages are waited out, and an item that fails by itself steps aside. The cases run side by side. */
import t from "tap";
import { plant } from "./support/heavy.ts";
import { say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { until } from "./support/util.ts";

// A download may hold up its chat for half of a turn's time.
const skye = await startSkye(t, { SKYE_TURN_SECONDS: "12" });
const { model, telegram } = skye;
const rules = new Set<(method, payload) => unknown>();
telegram.intercept = (method, payload) => [...rules].map((rule) => rule(method, payload)).find(Boolean);
const callsTo = (who, name) =>
  telegram.calls.filter(({ method, payload }) => method === name && payload.chat_id === who.id);
t.jobs = 10;

function failFile({ document }, failure) {
  const tries = [];
  rules.add((method, { file_id }) => {
    if (method !== "getFile" || file_id !== document.file_id) return undefined;
    tries.push(performance.now());
    return failure(tries.length);
  });
  return tries;
}

for (const [retry_after, count] of [
  [1, 8],
  [8, 1],
]) {
  t.test(
    `a download that is told ${count} times to wait ${retry_after} s waits, and is answered`,
    async (t) => {
      const ann = skye.person();
      const message = ann.document("a.txt", "patient words");
      const tries = failFile(
        message,
        (n) => n <= count && { status: 429, description: "Too Many Requests", parameters: { retry_after } },
      );
      await ann.send(message);
      t.match((await ann.next(90_000)).text, "patient words");
      t.equal(tries.length, count + 1);
      t.ok(tries.slice(1).every((at, index) => at - tries[index] > retry_after * 990));
    },
  );
}

t.test("a file that is temporarily unavailable, or comes cut short, is asked for again", async (t) => {
  const ann = skye.person();
  const message = ann.document("a.txt", "the whole of it");
  const file = telegram.files.get(message.document.file_id);
  const whole = file.bytes;
  failFile(message, (n) => {
    file.served = n === 2 ? whole.subarray(0, 3) : whole;
    return (
      n === 1 && {
        status: 400,
        description: "Bad Request: wrong file_id or the file is temporarily unavailable",
      }
    );
  });
  t.match((await ann.ask(message)).text, "the whole of it");
});

t.test("a file that alone cannot be downloaded ends in one notice, and the chat goes on", async (t) => {
  const ann = skye.person();
  const message = ann.document("a.txt", "lost words");
  failFile(message, () => ({ status: 500 }));
  await ann.send(message);
  t.match((await ann.next(90_000)).text, "would not give me this file");
  t.equal((await ann.ask("next")).text, "echo: next");
});

t.test(
  "an upload that always gets 504 lets later messages pass, with one notice, and arrives in the end",
  async (t) => {
    const ann = skye.person();
    await plant(ann, { "report.pdf": "the report" });
    const rule = (method, { chat_id }) => method === "sendDocument" && chat_id === ann.id && { status: 504 };
    rules.add(rule);
    model.on("the report", say("Here it is", { files: ["report.pdf"] }));
    await ann.send("the report");
    t.match((await ann.next(90_000)).text, "cannot get the file report.pdf through");
    t.equal((await ann.next()).text, "Here it is");
    t.equal((await ann.ask("next")).text, "echo: next");

    const tryNow = () =>
      skye.sql(
        "update outbox set retry_at = now() where item->>'name' = 'report.pdf' and retry_at is not null",
      );
    const tries = callsTo(ann, "sendDocument").length;
    await tryNow();
    await until(
      async () =>
        callsTo(ann, "sendDocument").length > tries &&
        (await skye.sql("select from outbox where retry_at <= now()")).length === 0,
    );
    rules.delete(rule);
    await tryNow();
    t.equal(String((await ann.next()).file.bytes), "the report");
    t.same(ann.unread(), []);
  },
);

t.test("through a long outage a chat's messages keep their order, with no notice", async (t) => {
  const ann = skye.person();
  let failures = 0;
  const rule = (method, { chat_id, text }) => {
    if (method !== "sendMessage" || chat_id !== ann.id) return undefined;
    failures++;
    // The outage ends just after Skye has tried its notice.
    if (!text.startsWith("echo")) rules.delete(rule);
    return { status: 502 };
  };
  rules.add(rule);
  await ann.send("one");
  await until(() => failures > 0);
  await ann.send("two");
  t.same([(await ann.next(90_000)).text, (await ann.next()).text], ["echo: one", "echo: two"]);
  t.ok(failures > 7);
});

t.test("an answer that Telegram refuses is said to be missing", async (t) => {
  const ann = skye.person();
  rules.add(
    (_method, { text }) => text === "echo: unwelcome" && { status: 400, description: "Bad Request: odd" },
  );
  t.match((await ann.ask("unwelcome")).text, "refused one of my messages");
});
