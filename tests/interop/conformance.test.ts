// The official MCP conformance suite, with the gateway as its client.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { local, PATIENCE, PINNED_NODE, Program } from "./rig/process.ts";

const SUITE = local("node_modules/@modelcontextprotocol/conformance");

/** The client scenarios that a revision requires, as the suite lists them. */
function required(revision: string): string[] {
  const text = readFileSync(`${SUITE}/requirements/${revision}.yaml`, "utf8");
  return /^client:\n((?: {2}- .+\n)+)/m.exec(text)?.[1].match(/\S+$/gm) ?? [];
}

function passes(revision: string, count: number, scenarios: string[]): void {
  describe(`${count} scenarios of ${revision}`, { concurrency: 2 }, () => {
    assert.equal(scenarios.length, count);
    for (const scenario of scenarios) {
      test(scenario, async (t) => {
        const run = new Program(
          t,
          [
            ...[...PINNED_NODE, `${SUITE}/dist/index.js`, "client"],
            ...["--command", `node ${local("rig/conformance-client.ts")}`],
            ...["--scenario", scenario, "--spec-version", revision, "--timeout", `${PATIENCE}`],
          ],
          { SWITCHBOARD_BIN: process.env.SWITCHBOARD_BIN ?? "" },
        );
        await run.succeeds();
        // The suite also passes a scenario in which nothing was checked.
        const checks = await run.prints(/Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
        t.diagnostic(`${checks} checks`);
      });
    }
  });
}

passes("2026-07-28", 32, required("2026-07-28"));
passes("2025-11-25", 18, required("2025-11-25"));
passes("2025-03-26", 2, [
  "auth/2025-03-26-oauth-metadata-backcompat",
  "auth/2025-03-26-oauth-endpoint-fallback",
]);
