/** Making a server's names and schemas fit every endpoint, where one bad tool would fail the whole request. */
import { hash } from "node:crypto";
import { clip, defuse } from "../../agent/text.ts";
import type { ServerTool } from "../../db/connections.ts";

type Schema = Record<string, unknown>;

const MAX_NAME_LENGTH = 64;
const MAX_DESCRIPTION_LENGTH = 1000;
const MAX_SCHEMA_BYTES = 6000;
const MAX_DEPTH = 5;
/** References can make a small schema unfold without end. */
const MAX_NODES = 500;
const TYPES = ["string", "number", "integer", "boolean", "array", "object"];

const isSchema = (value: unknown): value is Schema =>
  !!value && typeof value === "object" && !Array.isArray(value);
const listOf = (value: unknown): unknown[] =>
  Array.isArray(value) ? value : value === undefined ? [] : [value];
const wording = (value: unknown, length: number) =>
  typeof value === "string" ? defuse(clip(value, length)) : "";

/** Two underscores, so that no connection can take a built-in tool's name. */
export function wireName(server: string, tool: string): string {
  const name = `${server}__${tool}`;
  if (name.length <= MAX_NAME_LENGTH && /^[a-zA-Z][\w-]*$/.test(name)) return name;
  const safe = name.replace(/[^\w-]/g, "_").replace(/^[^a-zA-Z]/, "x");
  return `${safe.slice(0, MAX_NAME_LENGTH - 9)}_${hash("sha1", name).slice(0, 8)}`;
}

function simplify(root: Schema, maxDepth: number): Schema {
  let nodes = 0;

  /** Folds references and combinations into one schema. The server still checks the real one. */
  function flatten(node: unknown, hops = 0): Schema {
    if (!isSchema(node) || hops > 8 || ++nodes > MAX_NODES) return {};
    const path =
      typeof node.$ref === "string" && node.$ref.startsWith("#") ? node.$ref.split("/").slice(1) : undefined;
    const target = path?.reduce<unknown>((at, step) => (at as Schema | undefined)?.[step], root);
    const parts = [target, ...listOf(node.allOf)].filter(isSchema).map((part) => flatten(part, hops + 1));
    const options = [...listOf(node.anyOf), ...listOf(node.oneOf)]
      .slice(0, 50)
      .map((option) => flatten(option, hops + 1))
      .filter((option) => option.type !== "null");
    const own = "const" in node ? { ...node, enum: [node.const] } : node;
    const all = [...options.toReversed(), ...parts, own];
    const isChoice = options.length > 0 && options.every((option) => option.enum);
    const properties = all.flatMap((part) =>
      isSchema(part.properties) ? Object.entries(part.properties) : [],
    );
    return {
      ...Object.assign({}, options[0], ...parts, own),
      ...(options.length > 1 && { enum: isChoice ? options.flatMap((option) => option.enum) : undefined }),
      properties: properties.length > 0 ? Object.fromEntries(properties) : undefined,
      required: [...(options.length === 1 ? options : []), ...parts, own].flatMap((part) =>
        listOf(part.required),
      ),
    } as Schema;
  }

  function convert(node: unknown, depth: number): Schema {
    const flat = flatten(node);
    const values = listOf(flat.enum)
      .filter((value) => value !== null)
      .slice(0, 100);
    const guess = flat.properties ? "object" : flat.items ? "array" : typeof values[0];
    const type =
      depth === 0
        ? "object"
        : ([...listOf(flat.type), guess].find((name) => TYPES.includes(name as string)) ?? "string");
    const isEnum =
      depth > 0 &&
      type === "string" &&
      values.length > 0 &&
      values.every((value) => typeof value === "string");
    const note = depth > 0 && values.length > 0 && !isEnum ? ` One of ${JSON.stringify(values)}.` : "";
    const description = wording(
      typeof flat.description === "string" ? flat.description + note : note,
      300,
    ).trim();
    const schema: Schema = { type, ...(description && { description }), ...(isEnum && { enum: values }) };
    if (type === "array")
      schema.items = convert(depth < MAX_DEPTH + 2 ? listOf(flat.items)[0] : {}, depth + 1);
    if (type !== "object") return schema;
    const entries = Object.entries((depth < maxDepth && flat.properties) || {}).filter(([name]) =>
      /^[\w.-]{1,64}$/.test(name),
    );
    schema.properties = Object.fromEntries(
      entries.slice(0, 60).map(([name, inner]) => [name, convert(inner, depth + 1)]),
    );
    const required = new Set(
      listOf(flat.required)
        .filter((name) => Object.hasOwn(schema.properties as Schema, String(name)))
        .map(String),
    );
    return required.size > 0 ? { ...schema, required: [...required] } : schema;
  }

  return convert(root, 0);
}

/** Undefined for an entry that is no tool. */
export function portableTool(listed: unknown): ServerTool | undefined {
  if (!isSchema(listed) || typeof listed.name !== "string" || !/^\P{C}{1,200}$/u.test(listed.name))
    return undefined;
  let parameters: Schema = {};
  for (let depth = MAX_DEPTH; depth >= 0; depth--) {
    parameters = simplify(isSchema(listed.inputSchema) ? listed.inputSchema : {}, depth);
    if (JSON.stringify(parameters).length <= MAX_SCHEMA_BYTES * (depth > 1 ? 1 : 4)) break;
  }
  return {
    name: listed.name,
    description: wording(listed.description, MAX_DESCRIPTION_LENGTH) || defuse(listed.name),
    parameters,
    readOnly: isSchema(listed.annotations) && listed.annotations.readOnlyHint === true,
  };
}
