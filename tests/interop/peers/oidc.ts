// oidc-provider as the authorization server of a one-tool MCP server.

import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import Provider from "oidc-provider";
import { type Scope, serve } from "../rig/process.ts";

const METADATA = "/.well-known/oauth-protected-resource/mcp";

export async function startOidc(scope: Scope) {
  let authorize: RequestListener;
  const issuer = await serve(scope, (request, response) => authorize(request, response));
  const provider = new Provider(issuer, {
    scopes: ["openid", "offline_access", "read"],
    features: {
      deviceFlow: { enabled: true },
      registration: { enabled: true },
      resourceIndicators: { enabled: true, getResourceServerInfo: () => ({ scope: "read" }) },
      revocation: { enabled: true },
    },
  });
  authorize = provider.callback();

  /** Every token that the MCP server has accepted. */
  const accepted = new Set<string>();
  const origin: string = await serve(scope, async (request, response) => {
    const resource = `${origin}/mcp`;
    if (request.url === METADATA) {
      const metadata = { resource, authorization_servers: [issuer], scopes_supported: ["read"] };
      return response.setHeader("content-type", "application/json").end(JSON.stringify(metadata));
    }
    const bearer = request.headers.authorization?.replace("Bearer ", "") ?? "";
    const token = await provider.AccessToken.find(bearer);
    if (token?.aud !== resource) {
      const challenge = `Bearer resource_metadata="${origin}${METADATA}"`;
      return response.writeHead(401, { "www-authenticate": challenge }).end();
    }
    accepted.add(bearer);
    await answerAs(token.accountId, request, response);
  });
  return { provider, accepted, url: `${origin}/mcp` };
}

async function answerAs(account: string, request: IncomingMessage, response: ServerResponse) {
  const server = new McpServer({ name: "Accounts", version: "1" });
  server.registerTool("whoami", { annotations: { readOnlyHint: true } }, () => {
    return { content: [{ type: "text", text: account }] };
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response);
}
