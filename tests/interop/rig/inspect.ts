// Looks at a page as people meet it: dark on a phone, light on a desktop, and through axe.

import assert from "node:assert/strict";
import axe from "axe-core";
import type { Page } from "playwright-core";

const VIEWS = [
  { width: 360, height: 740, colorScheme: "dark" },
  { width: 1200, height: 780, colorScheme: "light" },
] as const;

const AXE = `axe.run().then(({ violations }) => violations
  .filter(({ impact }) => impact === "serious" || impact === "critical")
  .flatMap(({ id, nodes }) => nodes.map(({ html }) => id + ": " + html)))`;
const OVERFLOW = "document.documentElement.scrollWidth - innerWidth";

/** With SCREENSHOTS naming a folder, it also saves a picture of each view there. */
export async function inspect(page: Page, name: string): Promise<void> {
  await page.waitForLoadState();
  await page.evaluate(axe.source);
  for (const { colorScheme, ...size } of VIEWS) {
    const view = `${name}-${size.width}-${colorScheme}`;
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    if (process.env.SCREENSHOTS) {
      // Hiding the caret would take an inline style, which the pages forbid.
      const path = `${process.env.SCREENSHOTS}/${view}.png`;
      await page.screenshot({ path, fullPage: true, caret: "initial" });
    }
    assert.deepEqual(await page.evaluate(AXE), [], view);
    assert.equal(await page.evaluate(OVERFLOW), 0, `${view} scrolls sideways`);
  }
}
