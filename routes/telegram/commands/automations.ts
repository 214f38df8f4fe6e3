import { payloadOf } from "../../../agent/work.ts";
import { addRun, listRuns } from "../../../db/automation-runs.ts";
import {
  deleteAutomation,
  findAutomation,
  listAutomations,
  updateAutomation,
} from "../../../db/automations.ts";
import type { AutomationChange, Listed } from "../../../db/automations.ts";
import { countAutomations } from "../../../db/counts.ts";
import { setSender } from "../../../db/jobs.ts";
import { enqueue, type Screen } from "../../../db/outbox.ts";
import { languageOf } from "../../../db/scopes.ts";
import { newSecret } from "../../../db/vault.ts";
import { resumed } from "../../../tools/automations/changes.ts";
import { zoneOf } from "../../../tools/automations/times.ts";
import { addressParcel, followLink } from "../../automations/address.ts";
import { detailScreen, key, listScreen } from "../../automations/screens.ts";
import { words } from "../../automations/wording.ts";
import { confirm, withOmitted, type Action, type Command, type Response, type Visit } from "../command.ts";
import { common } from "../wording.ts";

const OVERLAP_MS = 3600_000;

/** Of the finished one-offs, only the latest are listed. */
async function list(visit: Visit, page: string): Promise<Screen> {
  const { tx, scope, language } = visit;
  const screen = await listScreen(visit, page);
  const omitted = (await countAutomations(tx, scope.id)) - (await listAutomations(tx, scope.id)).length;
  return { ...screen, text: withOmitted(screen.text, omitted, language) };
}

/** An action on the automation whose id is its argument. */
function onOne(act: (visit: Visit, automation: Listed) => Promise<Response> | Response): Action {
  return {
    permission: "automate",
    async run(visit, id) {
      const automation = await findAutomation(visit.tx, visit.scope.id, Number(id));
      return automation ? act(visit, automation) : { toast: common[visit.language].gone };
    },
  };
}

async function change(visit: Visit, automation: Listed, fields: AutomationChange): Promise<Listed> {
  await updateAutomation(visit.tx, automation, fields);
  return (await findAutomation(visit.tx, visit.scope.id, automation.id))!;
}

async function sendAddress({ edge, tx, scope, place, language }: Visit, hook: Listed): Promise<void> {
  await enqueue(tx, place, await addressParcel(edge, scope, hook, language));
}

function replaceSecret(overlaps: boolean): Action {
  return onOne(async (visit, before) => {
    const hook = await change(visit, before, {
      secret: visit.edge.vault.seal(newSecret()),
      old_secret: overlaps ? before.secret : null,
      old_secret_until: overlaps ? new Date(Date.now() + OVERLAP_MS) : null,
      // This is how a group keeps a hook whose creator has left.
      creator_id: visit.senderId,
    });
    await sendAddress(visit, hook);
    return detailScreen(visit, hook);
  });
}

export const automations: Command = {
  name: "automations",
  about: { en: "Reminders, schedules and webhooks", ru: "Напоминания, расписания и вебхуки" },
  run: (visit) => list(visit, ""),
  link: followLink,
  actions: {
    list: { run: list },
    show: { ...onOne(detailScreen), permission: "use" },
    run: onOne(async ({ tx, language, senderId }, automation) => {
      const [last] = await listRuns(tx, automation, { latest: 1 });
      if (last && !last.finished_at) return { toast: words[language].busy };
      await setSender(tx, await addRun(tx, automation, { manual: true }), senderId);
      return { toast: words[language].started };
    }),
    pause: onOne(async (visit, one) => detailScreen(visit, await change(visit, one, { paused: "asked" }))),
    resume: onOne(async (visit, one) =>
      detailScreen(
        visit,
        one.paused ? await change(visit, one, resumed(one, zoneOf(one, visit.scope))) : one,
      ),
    ),
    askDelete: onOne((visit, { id, name }) => {
      const yes = key(common[visit.language].delete, "delete", id);
      return confirm(visit, words[visit.language].askDelete(name), yes, key("", "show", id));
    }),
    delete: onOne(async (visit, automation) => {
      await deleteAutomation(visit.tx, automation);
      return list(visit, "");
    }),
    address: onOne(sendAddress),
    askSecret: onOne(({ language, senderId }, { id, name, creator_id }) => {
      const { askSecret, takesOver, atOnce, inAnHour } = words[language];
      return {
        text: senderId === creator_id ? askSecret(name) : `${askSecret(name)}\n\n${takesOver}`,
        buttons: [
          [key(atOnce, "replace", id), key(inAnHour, "overlap", id)],
          [key(common[language].cancel, "show", id)],
        ],
      };
    }),
    replace: replaceSecret(false),
    overlap: replaceSecret(true),
  },
  // Queued by the tools, for a hook that is new or has a new header.
  async work(edge, work) {
    const { scope } = work;
    const hook = await findAutomation(edge.db, scope.id, payloadOf<number>(work.job));
    const outbox = hook ? [await addressParcel(edge, scope, hook, languageOf(scope))] : [];
    await work.commit({ outbox, end: { outcome: "done" } });
  },
};
