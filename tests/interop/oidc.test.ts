// Device code, refresh and revocation, against a certified authorization server.

import assert from "node:assert/strict";
import { test } from "node:test";
import { startOidc } from "./peers/oidc.ts";
import { browse } from "./rig/browser.ts";
import { Gateway } from "./rig/gateway.ts";
import { call } from "./rig/operator.ts";

test("a device code signs in, and disconnecting revokes the grant", async (t) => {
  const { provider, accepted, url } = await startOidc(t);
  const config = `[agents.main.servers.accounts]\nurl = "${url}"\nauth = "oauth"`;
  const gateway = await Gateway.start(t, { config });
  const whoami = async () => (await call(gateway, "mcp__accounts__whoami", {})).content;
  const lastToken = () => provider.AccessToken.find([...accepted].at(-1) ?? "");

  const connecting = gateway.run("mcp", "connect", "accounts", "--device");
  const address = await connecting.prints(/enter the code \S+\s+(\S+)\n/);
  await browse(async (page) => {
    await page.route(/fonts\.googleapis/, (font) => font.fulfill({ contentType: "text/css" }));
    await page.goto(address);
    await page.getByRole("button", { name: "Continue" }).click();
    await page.locator("[name=login]").fill("ada");
    await page.locator("[name=password]").fill("any");
    await page.getByRole("button", { name: "Sign-in" }).click();
    await page.getByRole("button", { name: "Continue" }).click();
    await page.getByRole("heading", { name: "Sign-in Success" }).waitFor();
  });
  assert.match(await connecting.succeeds(), /Connected, 1 tool/);
  assert.deepEqual(await whoami(), [{ text: "ada" }]);

  await (await lastToken())?.destroy();
  assert.deepEqual(await whoami(), [{ text: "ada" }]);
  assert.equal(accepted.size, 2, "the refresh gave a second token");

  const grant = (await lastToken())?.grantId ?? "";
  assert.ok(await provider.Grant.find(grant));
  assert.match(await gateway.run("mcp", "disconnect", "accounts").succeeds(), /revoked/);
  assert.equal(await lastToken(), undefined);
  assert.equal(await provider.Grant.find(grant), undefined);
});
