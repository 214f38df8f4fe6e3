import { hash } from "node:crypto";
import type { Button } from "../../../db/outbox.ts";
import { ticked } from "../command.ts";

/** Model names can be longer than a button's data, and their order can change while a menu is open. */
const keyOf = (model: string) => hash("sha1", model).slice(0, 8);

export function modelButtons(
  models: string[],
  chosen: string | null,
  pick: (label: string, key: string) => Button,
): Button[][] {
  return models.slice(0, 90).map((model) => [pick(ticked(model, model === chosen), keyOf(model))]);
}

export function pickedModel(models: string[], key: string | undefined): string | null {
  return models.find((model) => keyOf(model) === key) ?? null;
}

/** A stored choice counts only while the operator still offers it. */
export function offeredModel(models: string[], chosen: string | null): string | undefined {
  return models.find((model) => model === chosen);
}
