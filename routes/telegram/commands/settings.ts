import { canonicalTimezone } from "../../../agent/time.ts";
import { findAgent, listAgents } from "../../../db/agents.ts";
import type { Button, Screen } from "../../../db/outbox.ts";
import type { Language } from "../../../db/schema.ts";
import { updateScope, type Scope } from "../../../db/scopes.ts";
import { answerWords, excerpt } from "../answers.ts";
import { button } from "../buttons.ts";
import { ask, ticked, type Action, type Command, type Visit } from "../command.ts";
import { catalogue, common, formatTime, LANGUAGES } from "../wording.ts";
import { modelButtons, modelsNote, offeredModel, pickedModel } from "./models.ts";
import { isZoneAnswer } from "./zone-answer.ts";

const words = catalogue({
  en: {
    title: "Settings",
    model: "Model",
    agent: "Agent",
    timezone: "Time zone",
    language: "Language",
    memory: "Memory",
    on: "on",
    off: "off",
    unset: "not set",
    automatic: "As in Telegram",
    manageAgents: "Manage agents",
    askZone: "Which time zone? Write it like Europe/Berlin, New York or UTC+3.",
    badZone: (text: string) => `I don't know that time zone: “${text}”.`,
  },
  ru: {
    title: "Настройки",
    model: "Модель",
    agent: "Агент",
    timezone: "Часовой пояс",
    language: "Язык",
    memory: "Память",
    on: "включена",
    off: "выключена",
    unset: "не задан",
    automatic: "Как в Telegram",
    manageAgents: "Управление агентами",
    askZone: "Какой часовой пояс? Напишите, например, Europe/Moscow, Almaty или UTC+3.",
    badZone: (text) => `Я не знаю такого часового пояса: «${text}».`,
  },
});

const key = (label: string, action: string, argument?: string | number) =>
  button(label, "settings", action, argument);

async function overview({ tx, edge, scope, language }: Visit): Promise<Screen> {
  const w = words[language];
  const agent = scope.agent_id ? await findAgent(tx, scope.id, scope.agent_id) : undefined;
  const zone =
    scope.timezone && `${scope.timezone} (${formatTime(Date.now(), { language, timezone: scope.timezone })})`;
  return {
    title: w.title,
    text: [
      `${w.model}: ${offeredModel(edge.models, scope.model) ?? edge.models[0]}`,
      `${w.agent}: ${agent?.name ?? "Skye"}`,
      `${w.timezone}: ${zone ?? w.unset}`,
      `${w.language}: ${scope.language ? LANGUAGES[scope.language] : w.automatic}`,
      `${w.memory}: ${scope.memory_on ? w.on : w.off}`,
    ].join("\n"),
    buttons: [
      [key(w.model, "models"), key(w.agent, "agents")],
      [key(w.timezone, "askZone"), key(w.language, "languages")],
      [key(ticked(w.memory, scope.memory_on), "memory", scope.memory_on ? "off" : "on")],
    ],
  };
}

async function change(visit: Visit, fields: Partial<Scope>): Promise<Screen> {
  const scope = await updateScope(visit.tx, visit.scope.id, fields);
  const language = "language" in fields ? (scope.language ?? scope.telegram_language) : visit.language;
  return overview({ ...visit, scope, language });
}

function choices({ language }: Visit, title: "model" | "agent" | "language", rows: Button[][]): Screen {
  return {
    title: words[language][title],
    text: "",
    buttons: [...rows, [key(common[language].back, "overview")]],
  };
}

const configure = (run: Action["run"]): Action => ({ permission: "configure", run });

export const settings: Command = {
  name: "settings",
  about: { en: "Model, agent, time zone, language, memory", ru: "Модель, агент, часовой пояс, язык, память" },
  run: overview,
  actions: {
    overview: { run: overview },
    models: configure((visit) => {
      const { models } = visit.edge;
      const chosen = offeredModel(models, visit.scope.model) ?? models[0]!;
      const rows = modelButtons(models, chosen, (label, id) => key(label, "model", id));
      return { ...choices(visit, "model", rows), text: modelsNote(models, visit.language) };
    }),
    model: configure((visit, id) => change(visit, { model: pickedModel(visit.edge.models, id) })),
    agents: configure(async (visit) => {
      const agents = [{ id: null, name: "Skye" }, ...(await listAgents(visit.tx, visit.scope.id))];
      const rows = agents.map(({ id, name }) => [
        key(ticked(name, id === visit.scope.agent_id), "agent", id ?? 0),
      ]);
      return choices(visit, "agent", [
        ...rows,
        [button(words[visit.language].manageAgents, "agents", "list")],
      ]);
    }),
    agent: configure(async (visit, id) =>
      change(visit, { agent_id: (await findAgent(visit.tx, visit.scope.id, Number(id)))?.id ?? null }),
    ),
    askZone: configure((visit) => ask(visit, "settings", "zone", "", words[visit.language].askZone)),
    zone: {
      permission: "configure",
      isAnswer: isZoneAnswer,
      run(visit) {
        const text = visit.message?.text ?? "";
        const timezone = canonicalTimezone(text);
        if (timezone) return change(visit, { timezone });
        const { badZone, askZone } = words[visit.language];
        const complaint = `${badZone(excerpt(text))} ${answerWords[visit.language].sendAsOrdinary}`;
        return ask(visit, "settings", "zone", "", `${complaint}\n\n${askZone}`);
      },
    },
    languages: configure((visit) => {
      const options: [string, string][] = [
        ["", words[visit.language].automatic],
        ...Object.entries(LANGUAGES),
      ];
      const chosen = visit.scope.language ?? "";
      return choices(
        visit,
        "language",
        options.map(([code, name]) => [key(ticked(name, code === chosen), "language", code)]),
      );
    }),
    language: configure((visit, code) =>
      change(visit, { language: code in LANGUAGES ? (code as Language) : null }),
    ),
    memory: configure((visit, state) => change(visit, { memory_on: state === "on" })),
  },
};
