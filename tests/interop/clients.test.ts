// Other people's MCP clients use a FastMCP connection through /mcp, in both protocol eras.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Gateway } from "./rig/gateway.ts";
import { OFFLINE, python, startNotes } from "./rig/notes.ts";
import { connect } from "./rig/operator.ts";
import { Program, type Scope } from "./rig/process.ts";

const SEARCH = "field-notes__search_notes";
const TRIP = /Trip to Lisbon/;

async function start(scope: Scope) {
  const notes = await startNotes(scope);
  const gateway = await Gateway.start(scope, { directory: notes.directory });
  return { gateway, ...(await gateway.json<{ token: string; url: string }>("token", "create")) };
}

for (const [mode, version] of [
  ["auto", "2026-07-28"],
  ["legacy", "2025-11-25"],
] as const) {
  test(`FastMCP's client in ${version}`, async (t) => {
    const { gateway, token, url } = await start(t);
    await connect(gateway, "field-notes");

    const command = [...python("fastmcp_client.py"), url, mode, SEARCH, '{"query": "trip"}'];
    const seen = JSON.parse(await new Program(t, command, { ...OFFLINE, TOKEN: token }).succeeds());

    assert.equal(seen.version, version);
    assert.ok(seen.tools.includes(SEARCH) && seen.tools.includes("find_integration"));
    assert.match(JSON.stringify(seen.content), TRIP);
  });

  test(`the TypeScript SDK in ${version} hears of a new connection, and uses it`, async (t) => {
    const { gateway, token, url } = await start(t);
    const offered = Promise.withResolvers<void>();
    const onChanged = (_: unknown, tools: { name: string }[] | null) => {
      if (tools?.some(({ name }) => name === SEARCH)) offered.resolve();
    };
    const options = { versionNegotiation: { mode }, listChanged: { tools: { onChanged } } };
    const client = new Client({ name: "interop", version: "1" }, options);
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
    t.after(() => client.close());
    assert.equal(client.getNegotiatedProtocolVersion(), version);

    await connect(gateway, "field-notes");
    await offered.promise;

    const result = await client.callTool({ name: SEARCH, arguments: { query: "trip" } });
    assert.match(JSON.stringify(result.content), TRIP);
  });
}
