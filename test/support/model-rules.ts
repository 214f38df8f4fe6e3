/** What chat endpoints refuse. Each check returns the message of a 400, or nothing. */

const FIELDS =
  /^(model|messages|tools|tool_choice|stream|stream_options|safety_identifier|prompt_cache_key|reasoning_effort|max_completion_tokens|temperature)$/;

function checkSchema(schema, isRoot) {
  if (!schema || typeof schema !== "object") return;
  if (
    isRoot &&
    (schema.type !== "object" || ["oneOf", "anyOf", "allOf", "enum", "not"].some((key) => key in schema))
  ) {
    return "schema must be a plain object";
  }
  if (schema.type === "array" && !schema.items) return "array schema missing items";
  // Gemini's limits, held everywhere so that one set of tools serves all.
  const odd = ["$schema", "$ref", "additionalProperties", "const", "exclusiveMinimum"].find(
    (key) => key in schema,
  );
  if (odd || Array.isArray(schema.type) || schema.enum?.some((value) => typeof value !== "string")) {
    return `Unknown name "${odd ?? "type"}" in a schema`;
  }
  const inner = [
    ...Object.values(schema.properties ?? {}),
    schema.items,
    ...(schema.anyOf ?? []),
    ...(schema.oneOf ?? []),
  ];
  return inner.map((part) => checkSchema(part, false)).find(Boolean);
}

function checkTools(tools) {
  if (tools.length === 0 || tools.length > 128) return "'tools' must hold 1 to 128 tools";
  if (new Set(tools.map((tool) => tool.function?.name)).size < tools.length)
    return "tool names must be unique";
  for (const tool of tools) {
    if (tool.type !== "function" || !/^[\w-]{1,64}$/.test(tool.function.name)) return "Invalid tool name";
    const fault = checkSchema(tool.function.parameters, true);
    if (fault) return `Invalid schema for function '${tool.function.name}': ${fault}`;
  }
}

function checkMessages(messages) {
  let open = [];
  const ids = new Set();
  for (const [index, message] of messages.entries()) {
    const { role, content, tool_calls = [] } = message;
    if ((role === "system") !== (index === 0)) return "exactly one system message must come first";
    if (role === "user" && messages[index - 1].role === "user") return "two user messages in a row";
    if (role === "tool") {
      if (typeof content !== "string") return "tool content must be a string";
      if (!open.includes(message.tool_call_id)) return "a tool message must answer a preceding call";
      open = open.filter((id) => id !== message.tool_call_id);
      continue;
    }
    if (open.length > 0) return "tool_calls must be followed by tool messages";
    if (!content?.length && tool_calls.length === 0) return "a message needs content or tool_calls";
    if (typeof content === "string" && !content.isWellFormed()) return "invalid surrogate in string";
    for (const { id, function: called } of tool_calls) {
      if (!id || id.length > 40 || ids.has(id) || !/^[\w-]{1,64}$/.test(called.name))
        return "invalid tool call";
      ids.add(id);
      try {
        JSON.parse(called.arguments);
      } catch {
        return "tool call arguments must be JSON";
      }
    }
    open = tool_calls.map((call) => call.id);
  }
  if (open.length > 0 || messages.at(-1).role === "assistant")
    return "the last message must be from user or tool";
}

export function checkRequest(body) {
  const unknown = Object.keys(body).find((field) => !FIELDS.test(field) || body[field] === null);
  if (unknown) return `Unrecognized request argument supplied: ${unknown}`;
  if (body.safety_identifier?.length > 64 || body.prompt_cache_key?.length > 64) return "string too long";
  return (body.tools && checkTools(body.tools)) || checkMessages(body.messages);
}
