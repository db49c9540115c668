// The reference server over each transport, which the gateway has to find out.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Gateway } from "./rig/gateway.ts";
import { answerFromInbox, call, connect } from "./rig/operator.ts";
import { local, PINNED_NODE, type Scope, startPeer } from "./rig/process.ts";

const SERVER = local("node_modules/@modelcontextprotocol/server-everything/dist/index.js");

function remote(transport: string, path: string) {
  return async (scope: Scope) => {
    return `url = "${await startPeer(scope, [...PINNED_NODE, SERVER, transport])}${path}"`;
  };
}

const DECLARATIONS = {
  "streamable HTTP": remote("streamableHttp", "/mcp"),
  "HTTP+SSE": remote("sse", "/sse"),
  stdio: async () => `command = "node"\nargs = ["${SERVER}", "stdio"]\nsandbox = false`,
};

for (const [transport, declare] of Object.entries(DECLARATIONS)) {
  test(`server-everything over ${transport}`, async (t) => {
    const config = `[agents.main.servers.all]\nwrites = "allow"\n${await declare(t)}`;
    const gateway = await Gateway.start(t, { config });
    await connect(gateway, "all");
    const result = (tool: string, args = {}) => call(gateway, `mcp__all__${tool}`, args);

    const args = ["--tool", "mcp__all__echo", "--args", '{"message": "olá"}'];
    assert.match(await gateway.run("mcp", "call", ...args).succeeds(), /Echo: olá/);

    const image = await result("get-tiny-image");
    assert.ok(image.content.some(({ file }) => file?.media_type === "image/png"));

    const weather = await result("get-structured-content", { location: "Chicago" });
    assert.deepEqual(Object.keys(weather.structured ?? {}), [
      "temperature",
      "conditions",
      "humidity",
    ]);

    const slow = await result("trigger-long-running-operation", { duration: 0.2, steps: 2 });
    assert.match(slow.content[0].text ?? "", /completed/);

    const asking = result("trigger-elicitation-request");
    await answerFromInbox(gateway);
    assert.match(JSON.stringify((await asking).content), /Name: Ada/);

    assert.ok((await result("get-sum", { a: "two" })).is_error);
    assert.equal((await gateway.server("all")).state, "connected");
  });
}
