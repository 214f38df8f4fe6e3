/** A plain turn, beside the relay. The two take turns, so that both meet the same machine. */
import { sleep } from "../support/util.ts";
import { median, printTable, timed } from "./measure.ts";
import { benchRelay, benchSkye } from "./subjects.ts";

const ROUNDS = 10;
const CHATS_A_ROUND = 10;
const TURNS_A_CHAT = 10;
const CROWD = 900;

/** Each turn's time, in chats of ten turns. The pause lets a turn's tail end before the next begins. */
export async function round(subject) {
  const times = [];
  for (let chat = 0; chat < CHATS_A_ROUND; chat++) {
    const who = subject.skye.person();
    for (let turn = 0; turn < TURNS_A_CHAT; turn++) {
      times.push(await timed(() => subject.turn(who)));
      await sleep(3);
    }
  }
  subject.skye.model.requests.length = 0;
  return times;
}

/** Median time and mean CPU of a turn for each subject, after two rounds of warming up. */
export async function compare(subjects) {
  for (const subject of [...subjects, ...subjects]) await round(subject);
  const before = subjects.map((subject) => subject.cpuMs());
  const times = subjects.map(() => []);
  for (let count = 0; count < ROUNDS; count++) {
    for (const [index, subject] of subjects.entries()) times[index].push(...(await round(subject)));
  }
  return {
    latency: times.map(median),
    cpu: subjects.map((subject, index) => (subject.cpuMs() - before[index]) / times[index].length),
  };
}

async function medians(subjects, tries, task) {
  const times = subjects.map(() => []);
  for (let count = 0; count < tries; count++) {
    for (const [index, subject] of subjects.entries()) times[index].push(await task(subject));
  }
  return times.map(median);
}

async function restart(subject) {
  await sleep(200);
  await subject.stop();
  return timed(() => subject.start().then(() => subject.turn(subject.skye.person())));
}

async function crowd(subject) {
  subject.modelMs = 1000;
  const people = Array.from({ length: CROWD }, () => subject.skye.person());
  const ms = await timed(() => Promise.all(people.map((who) => subject.turn(who))));
  await sleep(1000);
  return ms;
}

async function requestFigures({ skye, turn }) {
  const who = skye.person();
  skye.model.requests.length = 0;
  for (let count = 0; count < 30; count++)
    await turn(who, `Question ${count}: and what goes well with that?`);
  const [first, before, last] = [0, -2, -1].map((index) => Buffer.from(skye.model.requests.at(index).raw));
  const repeated = last.findIndex((byte, index) => byte !== before[index]);
  return {
    kib: first.length / 1024,
    tools: skye.model.requests[0].tools.length,
    repeated: (100 * repeated) / last.length,
  };
}

export async function turns(t) {
  const subjects = [await benchRelay(t), await benchSkye(t)];
  const { latency, cpu } = await compare(subjects);
  const memory = subjects.map((subject) => subject.memoryMiB());
  const request = await requestFigures(subjects[1]);
  const row = (name, [relay, skye], target) => [name, relay, skye, skye / relay, target];
  printTable(
    ["", "Relay", "Skye", "Ratio", "Target"],
    [
      row("Webhook to answer, median, ms", latency, "2.5"),
      row("CPU for a turn, ms", cpu, "2.5"),
      row("Memory, warm, MiB", memory, "1.5"),
      row("Restart to first answer, ms", await medians(subjects, 5, restart), "4"),
      row(`${CROWD} chats at once, 1 s model, ms`, await medians(subjects, 3, crowd), "2"),
      [`First request with ${request.tools} tools, KiB`, "", request.kib, "", "10"],
      ["Thirtieth request that repeats the one before, %", "", request.repeated, "", "90"],
    ],
  );
}
