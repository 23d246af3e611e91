// What the checks do with a page, as a user would.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const AXE = new URL("../../.tools/dev/node_modules/axe-core/axe.min.js", import.meta.url);

/** @param {any} page Playwright's. */
export function driving(page) {
  const texts = (selector) => page.locator(selector).allTextContents();

  /** Requires the text of each element that a selector finds. */
  async function shows(selector, ...wanted) {
    assert.deepEqual(await texts(selector), wanted, selector);
  }

  async function isOpen() {
    await page.waitForSelector("#app:not([hidden])");
    await page.waitForSelector('#origin[aria-busy="true"]', { state: "detached" });
  }

  return {
    texts,
    shows,
    isOpen,

    async press(...keys) {
      for (const key of keys) await page.keyboard.press(key);
    },

    async mentions(selector, wanted) {
      const text = await page.innerText(selector);
      assert.ok(text.includes(wanted), `${selector} lacks ${wanted} in: ${text}`);
    },

    async isAtLine(line, file) {
      await shows("#source .current .ordinal", `${line}`);
      if (file) assert.equal(await page.inputValue("#file"), file);
      const row = await page.locator("#source .current").boundingBox();
      const pane = await page.locator("#source").boundingBox();
      assert.ok(row.y >= pane.y && row.y + row.height <= pane.y + pane.height, "the current line is out of sight");
    },

    async search(query) {
      await page.fill("#search", query);
      await page.waitForSelector('#search[aria-busy="false"]');
    },

    async openAfresh(address) {
      await page.goto("about:blank");
      await page.goto(address);
      await isOpen();
    },

    /** Clicks a row of the variables by its label. */
    pick(label, nth = 0) {
      return page
        .locator(`#variables .label:text-is(${JSON.stringify(label)})`)
        .nth(nth)
        .click();
    },

    /** What the selected value's copy button puts on the clipboard. */
    async copied() {
      await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
      await page.click("#whole >> text=copy");
      return page.evaluate(() => navigator.clipboard.readText());
    },

    async isAccessible() {
      await page.evaluate(readFileSync(AXE, "utf8"));
      const { violations, passes } = await page.evaluate(() => axe.run({ preload: false }));
      const faults = violations.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id} ${node.target}: ${node.failureSummary}`),
      );
      assert.deepEqual(faults, []);
      assert.ok(passes.some(({ id }) => id === "color-contrast"));
    },
  };
}
