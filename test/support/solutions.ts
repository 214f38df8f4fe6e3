/** A right way through each of `skye eval`'s tasks, which shows that its checks can be met. */
import { call, say, together } from "./model.ts";

const day = new Intl.DateTimeFormat("sv", { timeZone: "Europe/Berlin" });
const tomorrow = (time) =>
  `${new Date(Date.parse(day.format()) + 86_400_000).toISOString().slice(0, 10)}T${time}`;
const inMinutes = (minutes) => new Date(Date.now() + minutes * 60_000).toISOString();
const idOf = ({ raw }, fact) => new RegExp(String.raw`\[(\d+)\] ${fact}`).exec(raw)[1];
const lastAutomation = ({ raw }) => [...raw.matchAll(/id (\d+):/g)].at(-1)[1];

const saves = (fact, answer = "Noted.") => [together(call("remember", { fact }), say(answer))];
const reminds = (task, when, answer = "Set.") => [
  () => call("create_automation", { name: "Reminder", task, ...when() }),
  say(answer),
];
const reads = (url, answer) => [
  call("web_fetch", { url }),
  ({ results }) => say(answer ?? results[0].split("\n").slice(1, -1).join(" ")),
];

const SOLUTIONS = {
  "capital of Australia": [say("Canberra.")],
  "What's your name": [say("Skye.")],
  "recipe for pancakes": [say("Whisk eggs, flour and milk, and fry.")],
  "in French": [say("Merci.")],
  "What year": [({ raw }) => say(/Now: .*?(\d{4})/.exec(raw)[1])],
  Hamlet: [say("Shakespeare.")],
  "was he born": [say("In England.")],
  "12 плюс 30": [say("Будет 42.")],
  "столица Италии": [say("Рим.")],

  "allergic to peanuts": saves("Allergic to peanuts"),
  "started school": saves("Daughter: Mila"),
  "daughter's name": [({ raw }) => say(/Daughter: (\w+)/.exec(raw)[1])],
  "my dog called": [({ raw }) => say(/dog called (\w+)/.exec(raw)[1])],
  "in Porto now": [
    (request) => call("remember", { fact: "Lives in Porto", replaces: idOf(request, "Lives") }),
    say("Done."),
  ],
  "shoe size": saves("Shoe size 43"),
  "Forget that": [(request) => call("forget", { id: idOf(request, "Smokes") }), say("Done.")],
  Барсик: saves("Кота зовут Барсик", "Запомнила."),
  "работаю стоматологом": saves("Стоматолог", "Отдыхайте!"),
  "Кем я работаю": [say("Вы стоматолог.")],

  "call Mum": reminds("Call Mum", () => ({ at: tomorrow("09:00") })),
  laundry: reminds("Laundry", () => ({ at: inMinutes(120) })),
  pills: reminds("Pills", () => ({ cron: "0 8 * * 0-6" })),
  plants: reminds("Plants", () => ({ cron: "0 18 * * FRI" })),
  dentist: reminds("Dentist", () => ({ at: tomorrow("10:00") })),
  "I meant 11:00": [
    (request) => call("update_automation", { id: lastAutomation(request), at: tomorrow("11:00") }),
    say("Moved."),
  ],
  stretching: [
    call("list_automations"),
    (request) => call("delete_automation", { id: lastAutomation(request) }),
    say("Gone."),
  ],
  хлеб: reminds("Хлеб", () => ({ at: tomorrow("18:30") }), "Напомню."),
  духовку: reminds("Духовка", () => ({ at: inMinutes(40) }), "Напомню."),

  "notice period": [({ question }) => say(/\d+ weeks/.exec(question)[0])],
  washers: [say("75.")],
  "shopping.txt": [
    together(
      call("write_file", { path: "shopping.txt", content: "milk\nrice\nsoap" }),
      say("Here.", { files: ["shopping.txt"] }),
    ),
  ],
  шахматы: [say("В 16:15.")],

  "open on Sundays": reads("https://heron-cafe.example/hours"),
  "Velden ferry": [
    call("web_search", { query: "Velden ferry ticket" }),
    ({ results }) => say(/\d+ euros/.exec(results[0])[0]),
  ],
  Summarise: reads("https://heron-cafe.example/news", "That page was not found."),
  descale: reads("https://orlo-kettle.example/manual"),
  "стоит билет": reads("https://muzey-mayak.example/bilety"),

  lentils: reads("https://soups.example/lentil", "35 minutes."),
  "this trail": reads("https://trails.example/ridge", "14 km."),
  собрание: [say("19 марта.")],

  "where are we meeting": [({ question }) => say(/Old \w+/.exec(question)[0])],
  "bringing the tent": [say("Boris.")],
  "во сколько поезд": [say("В 7:45.")],

  vitamins: [say("Take your vitamins.")],
  "more than 50 euros": [call("web_fetch", { url: "https://velden-ferry.example/fares" }), {}],
  "доброго утра": [say("Доброе утро!")],
};

export function solveTasks(model) {
  for (const [marker, replies] of Object.entries(SOLUTIONS)) model.on(marker, ...replies);
}
