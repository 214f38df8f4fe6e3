import { findPackageJSON } from "node:module";
import { dirname, join } from "node:path";

const root = dirname(findPackageJSON(import.meta.url) ?? "");

/** A file shipped with Skye, whether it runs from a checkout or from `dist/`. */
export function packagePath(...parts: string[]): string {
  return join(root, ...parts);
}
