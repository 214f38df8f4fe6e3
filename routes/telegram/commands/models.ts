import { hash } from "node:crypto";
import type { Button } from "../../../db/outbox.ts";
import type { Language } from "../../../db/schema.ts";
import { ticked, withOmitted } from "../command.ts";

/** Telegram takes 100 buttons. */
const MAX_SHOWN = 90;

/** Model names can be longer than a button's data, and their order can change while a menu is open. */
const keyOf = (model: string) => hash("sha1", model).slice(0, 8);

export function modelButtons(
  models: string[],
  chosen: string | null,
  pick: (label: string, key: string) => Button,
): Button[][] {
  return models.slice(0, MAX_SHOWN).map((model) => [pick(ticked(model, model === chosen), keyOf(model))]);
}

export function modelsNote(models: string[], language: Language): string {
  return withOmitted("", models.length - MAX_SHOWN, language);
}

export function pickedModel(models: string[], key: string | undefined): string | null {
  return models.find((model) => keyOf(model) === key) ?? null;
}

/** A stored choice counts only while the operator still offers it. */
export function offeredModel(models: string[], chosen: string | null): string | undefined {
  return models.find((model) => model === chosen);
}
