/** A stand-in for a chat endpoint that checks every request, and answers from a script. */
import { checkRequest } from "./model-rules.ts";
import { sendJson, serve, sleep } from "./util.ts";

export const API_KEY = "sk-stand-in-key-0123456789";

/** Replies. Any may also have `wait` (a promise or ms before it starts), `writeMs`, `reasoning`, `finish` and `usage`. */
export const call = (name, args = {}) => ({ calls: [{ name, args }] });
export const say = (text, more = {}) => call("send_message", { text, final: true, ...more });
export const together = (...replies) => ({ calls: replies.flatMap((reply) => reply.calls) });
export const prose = (text) => ({ text });
export const failure = (status, message = "Failed", more = {}) => ({
  status,
  body: { error: { message, ...more } },
});
export const never = new Promise(() => {});

const textOf = ({ content }) =>
  Array.isArray(content) ? content.map((part) => part.text ?? "").join("\n") : content;

function describe(body, headers, raw) {
  const start = body.messages.findLastIndex((m) => m.role === "user" && textOf(m).includes("<context>"));
  const own = body.messages.slice(start < 0 ? -1 : start);
  return {
    body,
    headers,
    /** The request as sent. */
    raw,
    /** The turn's opening message, without Skye's note. */
    question: textOf(own[0]).replace(/\s*<context>[\s\S]*$/, ""),
    /** The tool results of this turn so far, and how many replies it has had. */
    results: own.filter((m) => m.role === "tool").map(textOf),
    step: own.filter((m) => m.tool_calls).length,
    system: body.messages[0].content,
    tools: (body.tools ?? []).map((tool) => tool.function.name),
    /** Set when Skye hangs up before the reply has ended. */
    aborted: false,
  };
}

export async function startModel() {
  let nextCallId = 1;
  const scripts = [];
  const model = {
    url: "",
    requests: [],
    violations: [],
    /** Handlers for other paths, such as `/v1/images/generations`: `(request, response, body) => void`. */
    routes: {},
    /** Runs before the checks and scripts. A reply from it wins. */
    intercept: undefined,
    /** Answers any question that no script matches. */
    fallback: (request) =>
      request.tools.length > 0 ? say(`echo: ${request.question}`) : prose("A summary."),
    /**
     * Answers the turn whose question holds `marker`, one reply for each step; the last one repeats.
     * A reply may be a function of the request. Later scripts win.
     */
    on(marker, ...replies) {
      scripts.unshift({ marker, replies });
    },
    /** The requests of the turns whose question holds `marker`. */
    about: (marker) => model.requests.filter((request) => request.question.includes(marker)),
    close: undefined,
  };

  async function stream(response, reply) {
    response.writeHead(200, { "content-type": "text/event-stream" });
    const write = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    const delta = (fields, finish_reason = null) =>
      write({ choices: [{ index: 0, delta: fields, finish_reason }] });
    if (reply.stream) return reply.stream({ write, delta, response });
    delta({ role: "assistant", content: reply.text ?? null, ...reply.reasoning });
    for (const [index, { name, args, extra }] of (reply.calls ?? []).entries()) {
      const id = `call_${nextCallId++}`;
      delta({
        tool_calls: [
          { index, id, type: "function", function: { name, arguments: "" }, extra_content: extra },
        ],
      });
      const json = typeof args === "string" ? args : JSON.stringify(args);
      const size = Math.ceil(json.length / (reply.pieces ?? (reply.writeMs ? 10 : 1)));
      for (let at = 0; at < json.length; at += size) {
        if (reply.writeMs) await sleep((reply.writeMs * size) / json.length);
        delta({ tool_calls: [{ index, function: { arguments: json.slice(at, at + size) } }] });
      }
    }
    delta({}, reply.finish ?? (reply.calls ? "tool_calls" : "stop"));
    write({ choices: [], usage: reply.usage ?? { prompt_tokens: 100, completion_tokens: 10 } });
    response.end("data: [DONE]\n\n");
  }

  async function replyTo(request) {
    const intercepted = await model.intercept?.(request);
    if (intercepted) return intercepted;
    const fault = checkRequest(request.body);
    if (fault) {
      model.violations.push(fault);
      return failure(400, fault);
    }
    const script =
      request.tools.length > 0 && scripts.find(({ marker }) => request.question.includes(marker));
    const reply = script ? (script.replies[request.step] ?? script.replies.at(-1)) : model.fallback;
    return typeof reply === "function" ? reply(request) : reply;
  }

  const server = await serve(async (incoming, response, body) => {
    const route = model.routes[incoming.url];
    if (route) return route(incoming, response, body);
    if (incoming.url !== "/v1/chat/completions")
      return sendJson(response, 404, failure(404, "Not found").body);
    const request = describe(JSON.parse(body), incoming.headers, String(body));
    model.requests.push(Object.assign(request, { port: incoming.socket.remotePort }));
    response.on("close", () => (request.aborted = !response.writableEnded));
    const reply = await replyTo(request);
    if (reply.wait) await (typeof reply.wait === "number" ? sleep(reply.wait) : reply.wait);
    if (reply.status) sendJson(response, reply.status, reply.body, reply.headers);
    else await stream(response, reply);
  });
  return Object.assign(model, { url: `${server.url}/v1`, close: () => server.close() });
}
