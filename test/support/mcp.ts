/** MCP servers for tests: one built on the SDK's server side, and the public reference server. */
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { packagePath } from "../../db/package.ts";
import { freePort, until } from "./util.ts";

export const EVERYTHING = packagePath("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
const PAGE = 50;

export const NOTES_TOOLS = [
  {
    name: "read",
    description: "Read the notes",
    inputSchema: { type: "object" },
    annotations: { readOnlyHint: true },
  },
  {
    name: "write",
    description: "Add a note",
    inputSchema: { type: "object", properties: { text: { type: "string" } } },
  },
];

/** Rotates refresh tokens, as public clients' servers must. */
function authProvider(mcp) {
  const [clients, codes, refreshTokens] = [new Map(), new Map(), new Set()];
  function issue() {
    const tokens = { access_token: randomUUID(), refresh_token: randomUUID(), token_type: "bearer" };
    mcp.accessTokens.add(tokens.access_token);
    refreshTokens.add(tokens.refresh_token);
    return tokens;
  }
  mcp.revokeAll = () => [mcp.accessTokens, refreshTokens].forEach((set) => set.clear());
  return {
    clientsStore: {
      getClient: (id) => clients.get(id),
      registerClient: (client) => clients.set(client.client_id, client) && client,
    },
    async authorize(_client, { redirectUri, state, codeChallenge }, response) {
      const code = randomUUID();
      codes.set(code, codeChallenge);
      response.redirect(`${redirectUri}?${new URLSearchParams({ code, state }).toString()}`);
    },
    challengeForAuthorizationCode: async (_client, code) => codes.get(code),
    async exchangeAuthorizationCode(_client, code) {
      if (!codes.delete(code)) throw new InvalidGrantError("Unknown code");
      return issue();
    },
    async exchangeRefreshToken(_client, token) {
      if (!refreshTokens.delete(token)) throw new InvalidGrantError("Unknown token");
      mcp.refreshes++;
      return issue();
    },
    async verifyAccessToken(token) {
      if (!mcp.accessTokens.has(token)) throw new InvalidTokenError("Unknown token");
      return { token, clientId: "any", scopes: [], expiresAt: Date.now() / 1000 + 60 };
    },
  };
}

/** With `key`, it wants that bearer token; with `oauth`, a sign-in. */
export async function startMcp(t, { tools = NOTES_TOOLS, key = "", oauth = false } = {}) {
  const app = createMcpExpressApp();
  const http = app.listen(0, "127.0.0.1");
  await once(http, "listening");
  const host = `127.0.0.1:${http.address().port}`;
  const mcp = {
    host,
    url: `http://${host}/mcp`,
    sessions: new Map(),
    /** The status for a session that it does not know. */
    forgets: 404,
    requests: 0,
    calls: [],
    accessTokens: new Set(),
    refreshes: 0,
    answer: ({ name, arguments: args }) => ({
      content: [{ type: "text", text: `${name} got ${JSON.stringify(args)}` }],
    }),
    close: () => http.close().closeAllConnections(),
  };
  t.teardown(mcp.close);

  if (oauth) {
    const provider = authProvider(mcp);
    app.use(
      mcpAuthRouter({ provider, issuerUrl: new URL(`http://${host}`), resourceServerUrl: new URL(mcp.url) }),
    );
    const resourceMetadataUrl = `http://${host}/.well-known/oauth-protected-resource/mcp`;
    app.use("/mcp", requireBearerAuth({ verifier: provider, resourceMetadataUrl }));
  }

  async function newSession() {
    const server = new Server({ name: "test", version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
      const end = Number(params?.cursor ?? 0) + PAGE;
      return {
        tools: tools.slice(end - PAGE, end),
        nextCursor: end < tools.length ? String(end) : undefined,
      };
    });
    server.setRequestHandler(CallToolRequestSchema, ({ params }, { requestInfo }) => {
      mcp.calls.push(params);
      return mcp.answer(params, requestInfo.headers);
    });
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void mcp.sessions.set(id, transport),
    });
    await server.connect(transport);
    return transport;
  }

  app.all("/mcp", async (request, response) => {
    mcp.requests++;
    if (key && request.headers.authorization !== `Bearer ${key}`) return response.sendStatus(401);
    const id = request.headers["mcp-session-id"];
    const transport = id ? mcp.sessions.get(id) : await newSession();
    if (!transport) return response.sendStatus(mcp.forgets);
    await transport.handleRequest(request, response, request.body);
  });
  return mcp;
}

export async function startEverything(t, transport, path) {
  const port = await freePort();
  const child = spawn(process.execPath, [EVERYTHING, transport], {
    env: { PORT: String(port) },
    stdio: "ignore",
  });
  t.teardown(() => child.kill("SIGKILL"));
  await until(() => fetch(`http://127.0.0.1:${port}/`).catch(() => null));
  return { host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}${path}` };
}
