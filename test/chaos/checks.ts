/** Holds what was acknowledged against what Postgres committed, and that against what Telegram took. */
import { compose } from "../../routes/telegram/compose.ts";
import { readAudit } from "./audit.ts";
import { marksIn } from "./marks.ts";

export const CHECKS = {
  answered: "every accepted input got its answer or one notice",
  ordered: "answers came in order",
  alone: "no two turns of a chat overlapped",
  once: "no input, firing or tool effect counted twice",
  repeats: "a message repeated only after a crash or a lost reply",
  isolated: "no chat saw another's data",
  alive: "no process ended by itself",
};

/** How long a busy machine may take between Telegram's reply and Skye's record of it. */
const SLACK_MS = 2000;

const touches = (blow, { from, to }) => blow.from <= to + SLACK_MS && from <= blow.to + SLACK_MS;
const twice = (list) =>
  [...Map.groupBy(list, String)].filter(([, all]) => all.length > 1).map(([one]) => one);
const answersIn = (text) => marksIn(text.match(/^Answer: .*/gm)?.join(" ")).map(({ mark }) => mark);

/** The messages that an outbox row stands for. */
const textsOf = (row) =>
  compose({ sign: () => "" }, { ...row, telegram_language: "en" }).map(
    (part) => part.styled?.text ?? "[file]",
  );

/** Each job as it ended, with the `turn` that ran it: itself, or the one that it joined. */
function jobsOf(notes) {
  const jobs = new Map(notes.map((note) => [note.id, note]));
  const joiners = new Map(
    notes.filter((note) => note.outcome !== "joined").map((note) => [note.tx, note.id]),
  );
  for (const job of jobs.values()) job.turn = job.outcome === "joined" ? jobs.get(joiners.get(job.tx)) : job;
  return [...jobs.values()].sort((a, b) => a.id - b.id);
}

/** All that is owed an answer, in the order in which it was accepted. Order holds within a `lane`. */
function debtsOf({ chat, automations }, jobs) {
  const ofInputs = chat.inputs
    .filter(({ kind }) => kind !== "talk" && kind !== "command")
    .map(({ mark, run, messageId }) => ({
      mark,
      lane: run ? "hook" : "person",
      jobs: jobs.filter((job) => (run ? job.id === run : job.message_id === messageId)),
    }));
  const ofSchedules = automations.flatMap(({ id, kind, task }) => {
    const [{ mark }] = marksIn(task);
    const fired = jobs.filter((job) => job.automation === id);
    if (kind === "once") return [{ mark, lane: mark, jobs: fired }];
    return [...Map.groupBy(fired, (job) => job.dueAt).values()].map((same) => ({ mark, jobs: same }));
  });
  return [...ofInputs, ...ofSchedules];
}

function checkAnswers(world, record, queued) {
  const { chat } = record;
  const payloads = new Map(record.jobs.filter((job) => job.payload).map((job) => [job.id, job.payload]));
  const jobs = jobsOf(record.jobs).map((job) => Object.assign(job, payloads.get(job.id)));
  const byJob = Map.groupBy(queued, (row) => row.job_id);
  const answered = queued.flatMap((row) => answersIn(row.texts[0]));
  const latest = new Map();
  for (const mark of twice(answered))
    if (mark !== chat.cron) world.find("once", `${mark} was answered twice`);

  for (const { mark, lane, jobs: own } of debtsOf(record, jobs)) {
    if (own.length > 1) world.find("once", `${mark} became ${own.length} jobs`);
    if (own[0]?.kind === "schedule") world.count("schedule firings");
    const turn = own[0]?.turn;
    const said = (byJob.get(turn?.id) ?? []).filter((row) => row.item.kind !== "file");
    const isAnswered = said.some((row) => answersIn(row.texts[0]).includes(mark));
    // Of an automation's failures in a row, only the first is reported.
    const before =
      turn?.automation && jobs.findLast((job) => job.id < turn.id && job.automation === turn.automation);
    // A late reminder says so first.
    const notices = said.filter((row) => !/^Answer: |was due/.test(row.texts[0])).length;
    if (isAnswered && notices === 0) world.count("answered");
    else if (!isAnswered && turn?.state === "failed" && notices === 1)
      world.count(`notices (${turn.outcome})`);
    else if (turn?.state === "failed" && before?.turn.state === "failed" && said.length === 0)
      world.count("failures under an earlier notice");
    else
      world.find(
        "answered",
        `${mark} ended as ${turn?.outcome}, with ${JSON.stringify(said.map((row) => row.texts[0].slice(0, 80)))}`,
      );

    if (!lane || said.length === 0) continue;
    const place = said.at(-1).id * 1000 + answersIn(said.at(-1).texts[0]).indexOf(mark);
    if (place < latest.get(lane)) world.find("ordered", `${mark} was answered before an earlier input`);
    latest.set(lane, place);
  }

  const commands = chat.inputs.filter(({ kind }) => kind === "command").length;
  const replies = byJob.get(null)?.length ?? 0;
  if (replies !== commands)
    world.find(
      replies > commands ? "once" : "answered",
      `chat ${chat.number}: ${replies} replies to ${commands} commands`,
    );
}

/** Every copy of a message beyond those queued needs a cause of its own. */
function checkCopies(world, chat, queued) {
  const wanted = Map.groupBy(
    queued.flatMap((row) => row.texts),
    String,
  );
  const sent = Map.groupBy(chat.sent, (message) => message.text);
  for (const text of new Set([...wanted.keys(), ...sent.keys()])) {
    const copies = sent.get(text) ?? [];
    const extra = copies.length - (wanted.get(text)?.length ?? 0);
    const what = `chat ${chat.number}: "${text.slice(0, 60)}"`;
    if (extra < 0) world.find("answered", `${what} never arrived`);
    if (extra <= 0) continue;
    const lost = Math.min(extra, copies.filter((copy) => copy.lostReply).length);
    const blows = world.blows.filter((blow) => blow.mayRepeat && copies.some((copy) => touches(blow, copy)));
    if (lost > 0) world.count("repeats after a lost reply", lost);
    if (extra > lost + blows.length || !wanted.has(text))
      world.find(
        "repeats",
        `${what} came at ${copies.map((copy) => copy.from - world.startedAt).join(", ")} ms`,
      );
    else if (extra > lost) world.count(`repeats after ${blows[0].kind}`, extra - lost);
  }
  world.count("messages", chat.sent.length);
}

/** Commands' replies wait for no turn, and automations wait for people, so each has an order of its own. */
function checkDeliveryOrder(world, chat, queued) {
  for (const rows of Map.groupBy(queued, (row) => row.job_id && row.background).values()) {
    let at = 0;
    for (const text of rows.flatMap((row) => row.texts)) {
      at = 1 + chat.sent.findIndex((message, index) => index >= at && message.text === text);
      if (at === 0 && chat.sent.some((message) => message.text === text))
        world.find("ordered", `chat ${chat.number}: "${text.slice(0, 60)}" came out of turn`);
    }
  }
}

function checkStored(world, { chat, messages, facts, automations, outbox }) {
  const turns = messages.map((row) => row.job_id).filter((id, index, all) => id !== all[index - 1]);
  for (const id of twice(turns)) world.find("alone", `another turn wrote in the middle of job ${id}`);

  const effects = [...facts.map((row) => row.fact), ...automations.map((row) => row.task)];
  for (const effect of twice(effects)) world.find("once", `"${effect}" was stored twice`);
  world.count("tool effects", effects.length);
  const claimed = messages.filter(
    ({ item }) => item.role === "tool" && /^(Saved as|Created id)/.test(item.text),
  );
  if (claimed.length !== facts.length + automations.filter(({ kind }) => kind === "once").length)
    world.find("once", `chat ${chat.number}: the tools' results and their effects differ`);

  const held = JSON.stringify([messages, facts, automations, outbox]).replaceAll("\\n", " ");
  const stranger = marksIn(held).find((found) => found.chat !== chat.number);
  if (stranger) world.find("isolated", `chat ${chat.number} holds ${stranger.mark}`);
}

/**
 * A process that is frozen or cut off cannot hang up at once, and on thawing it sends what was already
 * on its way. So either call may be the stale one. What its process writes is refused, as `checkStored` checks.
 */
function checkOverlap(world, overlap) {
  const calls = [overlap, overlap.overtakenBy];
  const hitsOne = ({ victim }) => !victim || calls.some(({ caller }) => caller === victim);
  if (world.blows.some((blow) => hitsOne(blow) && touches(blow, overlap)))
    return world.count("model calls outlived by their lock");
  const origins = calls.map(({ caller, from }) => `${caller} at ${from - world.startedAt} ms`);
  world.find("alone", `chat ${overlap.chat} had two model calls at once: from ${origins.join(" and ")}`);
}

export async function check(world) {
  for (const record of await readAudit(world)) {
    const queued = record.outbox.map((row) => ({ ...row, texts: textsOf(row) }));
    checkAnswers(world, record, queued);
    checkCopies(world, record.chat, queued);
    checkDeliveryOrder(world, record.chat, queued);
    checkStored(world, record);
  }
  world.count("tool effects", world.drawn.length);
  for (const mark of twice(world.drawn)) world.find("once", `${mark} was drawn twice`);
  for (const overlap of world.overlaps) checkOverlap(world, overlap);
  for (const run of world.skye.processes)
    if (!run.isRunning() && !run.isStruck) world.find("alive", run.output.slice(-2000));
}
