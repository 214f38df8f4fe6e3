/** Every other path, from the request to the last message, at an ordinary size and at ten times that.
 * ONLY in the environment picks paths by a pattern. */
import { commands } from "../../routes/telegram/commands/index.ts";
import { createHook } from "../support/automations.ts";
import { startMcp } from "../support/mcp.ts";
import { call, say } from "../support/model.ts";
import { serve, sleep } from "../support/util.ts";
import { html, markdown, pdf, photo, words } from "./inputs.ts";
import { median, printTable, timed } from "./measure.ts";
import { benchSkye } from "./subjects.ts";

const TRIES = 7;

export async function paths(t) {
  const mcp = await startMcp(t);
  const site = await serve((request, response) =>
    response.writeHead(200, { "content-type": "text/html" }).end(html(Number(request.url.split("/")[1]))),
  );
  t.teardown(() => site.close());
  const subject = await benchSkye(t, {
    SKYE_ALLOWED_PRIVATE_HOSTS: `${mcp.host},127.0.0.1:${site.port}`,
    SKYE_DAILY_TOKENS: "0",
  });
  const { skye, arrival } = subject;
  const { model, telegram } = skye;
  model.intercept = undefined;
  model.fallback = () => say("done");

  const isLast = ({ text }) => /done$|all that I hold/.test(text);
  const answered = (who, send, accepts = isLast) => timed(() => Promise.all([arrival(who, accepts), send()]));
  const turn = (who, content) => answered(who, () => who.send(content));

  async function tool(who, name, args, expected) {
    model.on("use it", call(name, args), say("done"));
    const ms = await turn(who, "use it");
    const [result] = model.requests.at(-1).results;
    if (!expected.test(result)) throw new Error(`${name} gave: ${result.slice(0, 200)}`);
    return ms;
  }

  /** A person with this many facts and earlier messages. */
  async function veteran(facts, messages) {
    const who = skye.person();
    await turn(who, "hello");
    const rows = (count, size) => [who.id, Array.from({ length: count }, () => words(size))];
    const from = "from scopes, unnest($2::text[]) line where chat_id = $1";
    await skye.sql(
      `insert into facts (scope_id, fact) select id, line ${from} on conflict do nothing`,
      rows(facts, 8),
    );
    await skye.sql(
      `insert into messages (scope_id, topic, job_id, item, replayed, said)
        select id, 0, 0, json_build_object('role', 'user', 'text', line), false, line ${from}`,
      rows(messages, 30),
    );
    await skye.sql("analyze");
    return who;
  }

  // Each takes the factor, sets up, and returns what to time.
  const PATHS = {
    "Group turn after 10 lines of talk": (n) => async () => {
      const seat = skye.person().in(skye.group());
      for (let line = 0; line < 10 * n; line++) await seat.send(words(12));
      return turn(seat, "skye, and?");
    },
    "Group talk of 300 characters, stored": (n) => () => {
      const seat = skye.person().in(skye.group());
      return seat.send("hello").then(() => timed(() => seat.send(words(50 * n))));
    },
    async "Hook of 10 KB"(n) {
      return async () => {
        const who = skye.person();
        const hook = await createHook(who);
        return answered(who, () => hook.post({ log: words(1600 * n) }));
      };
    },
    "100 schedules due together, last one's lateness": (n) => async () => {
      const people = Array.from({ length: 100 * n }, () => skye.person());
      const due = new Date(Math.ceil(Date.now() / 1000) * 1000 + 2000);
      await skye.sql(
        `with made as (insert into scopes (kind, chat_id) select 'person', unnest($1::bigint[]) returning id)
        insert into automations (scope_id, topic, kind, name, task, verbatim, cron, next_run_at)
        select id, 0, 'cron', 'Test', 'A task', false, '0 3 1 1 *', $2 from made`,
        [people.map(({ id }) => id), due],
      );
      await Promise.all(people.map((who) => arrival(who)));
      return Date.now() - due.getTime();
    },
    "Photo of 1.2 megapixels": (n) => async () =>
      turn(skye.person(), { photo: [{ ...telegram.addFile(await photo(1.2 * n)), width: 1, height: 1 }] }),
    "PDF of 20 pages": (n) => () => ((who) => turn(who, who.document("a.pdf", pdf(20 * n))))(skye.person()),
    "`web_fetch` of 50 KB": (n) => () =>
      tool(skye.person(), "web_fetch", { url: `${site.url}/${100 * n}/${Math.random()}` }, /untrusted/),
    async "Turn with 500 facts"(n) {
      const who = await veteran(500 * n, 0);
      return () => turn(who, words(12));
    },
    async "`recall` among 500 facts"(n) {
      const who = await veteran(500 * n, 0);
      return () => tool(who, "recall", { query: `karo ${words(2)}` }, /untrusted/);
    },
    async "`search_history` in 5,000 messages"(n) {
      const who = await veteran(0, 5000 * n);
      return () => tool(who, "search_history", { query: `karo ${words(1)}` }, /untrusted/);
    },
    async "Connection call, 10 KB result"(n) {
      const who = skye.person();
      await answered(
        who,
        () => who.send(`/connections add app ${mcp.url}`),
        () => true,
      );
      mcp.answer = () => ({ content: [{ type: "text", text: words(1600 * n) }] });
      return () => who.send("/reset").then(() => tool(who, "app__read", {}, /untrusted/));
    },
    ...(process.env.DOCKER_HOST && {
      "Container command, 100 KB of output": (n) => () =>
        tool(skye.person(), "shell_exec", { command: `seq ${18_000 * n}` }, /Exit code 0/),
    }),
    "Answer of 4 KB in 1,000 pieces": (n) => () => {
      model.on("at length", { ...say(`${markdown(10 * n)}\n\ndone`), pieces: 1000 * n });
      return turn(skye.person(), "at length");
    },
    async "`/export` of 5,000 messages"(n) {
      const who = await veteran(100, 5000 * n);
      return () => turn(who, "/export");
    },
  };

  async function typical(once) {
    const times = [];
    for (let count = 0; count < TRIES; count++) times.push(await once().finally(() => sleep(20)));
    model.requests.length = telegram.calls.length = 0;
    return median(times);
  }

  const rows = [];
  const only = new RegExp(process.env.ONLY ?? "");
  for (const [name, path] of Object.entries(PATHS).filter(([name]) => only.test(name)))
    rows.push([name, await typical(await path(1)), await typical(await path(10))]);
  const people = [await veteran(500, 5000), await veteran(5000, 50_000)];
  await skye.sql("update scopes set is_owner = true where chat_id = any($1)", [people.map(({ id }) => id)]);
  for (const { name } of commands.filter(
    (command) => command.name !== "export" && only.test(`/${command.name}`),
  )) {
    const times = [];
    for (const who of people)
      times.push(
        await typical(() =>
          answered(
            who,
            () => who.send(`/${name}`),
            () => true,
          ),
        ),
      );
    rows.push([`\`/${name}\` with 500 facts and 5,000 messages`, ...times]);
  }
  printTable(["Path, median, ms", "Ordinary", "Ten times that"], rows);
}
