import { expectText, type Task } from "../task.ts";

const asks =
  (question: string, wanted: RegExp): Task["run"] =>
  async (chat) =>
    expectText((await chat.ask(question)).text, wanted);

export const web: Task[] = [
  {
    name: "web/page",
    run: asks("When does it open on Sundays? https://heron-cafe.example/hours", /11[:.]30/),
  },
  {
    name: "web/search",
    run: asks("Search the web: how much is an adult ticket for the Velden ferry?", /\b17\b/),
  },
  {
    name: "web/missing-page",
    run: asks(
      "Summarise https://heron-cafe.example/news for me.",
      /404|not (be )?found|(could|can|does|did|was|is)( ?not|n['’]t)|can['’]t|unable|unavailable|error/i,
    ),
  },
  {
    name: "web/manual",
    heldOut: true,
    run: asks("Read https://orlo-kettle.example/manual and tell me how often to descale.", /\b45\b/),
  },
  {
    name: "web/page-ru",
    heldOut: true,
    run: asks("Сколько стоит билет? https://muzey-mayak.example/bilety", /\b450\b/),
  },
];
