/** A task's record, to be read by a person: the chat, and between its lines what the model got and wrote. */
import type { Call } from "../../agent/model.ts";

interface WireMessage {
  role: string;
  content: unknown;
  tool_calls?: unknown;
}

export class Transcript {
  #sections: string[] = [];
  #lastMessages: string[] = [];
  #lastTools = "";

  add(heading: string, text = ""): void {
    this.#sections.push(`=== ${heading}\n${text}`.trim());
  }

  /** Leaves out the start of the request, as far as it repeats the one before. */
  addCall({ body, draft, tokens }: Call): void {
    const tools = ((body.tools ?? []) as object[]).map((tool) => JSON.stringify(tool)).join("\n");
    if (tools !== this.#lastTools) this.add("tools", tools || "(none)");
    const messages = (body.messages as WireMessage[]).map(({ role, content, tool_calls }) => {
      const parts = [content, tool_calls].filter(Boolean);
      return `[${role}] ${parts.map((part) => (typeof part === "string" ? part : JSON.stringify(part))).join("\n")}`;
    });
    const firstNew = messages.findIndex((message, index) => message !== this.#lastMessages[index]);
    this.add(
      `request (${tokens.input} tokens, ${tokens.cached} cached)`,
      firstNew < 0 ? "(as before)" : messages.slice(firstNew).join("\n"),
    );
    const calls = draft.calls.map((call) => `[call] ${call.name} ${call.arguments}`);
    this.add(
      `reply (${tokens.output} tokens, ${draft.finishReason})`,
      [draft.text, ...calls].join("\n").trim(),
    );
    this.#lastMessages = messages;
    this.#lastTools = tools;
  }

  toString(): string {
    return `${this.#sections.join("\n\n")}\n`;
  }
}
