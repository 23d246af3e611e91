// Drives every feature of the extension in one window: node checks.mjs VSIX HOME, in the workspace that ../vscode.rs makes.
// Each check starts where the one before it ended.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { withVsCode } from "./code-server.mjs";
import { Workbench } from "./workbench.mjs";

const [vsix, home] = process.argv.slice(2);
const linesOf = (file) => readFileSync(file, "utf8").split("\n").filter(Boolean);
const vitraceStarts = () => linesOf(join(home, "started.log"));
const vitestStarts = () => linesOf("vitest-starts.log").length;

/** @type {Record<string, (code: Workbench) => Promise<void>>} */
const checks = {
  async untrusted(code) {
    await code.page.locator(".explorer-folders-view").getByText("order.test.ts").click();
    await code.activeTab("order.test.ts").waitFor();
    await code.page.locator(".statusbar").getByText("Restricted Mode").click();
    await code.page.locator(".workspace-trust-editor").getByText(/^\d+ extensions/).click();
    await code.row("Disabled in Restricted Mode", "vitrace").waitFor();
    assert.deepEqual(vitraceStarts(), []);
  },

  async lenses(code) {
    const before = vitestStarts();
    await code.page.getByRole("button", { name: /^Trust/ }).first().click();
    await code.page.getByText("You trust this folder").waitFor();
    await code.page.keyboard.press("Escape");
    await code.open("order.test.ts");
    await code.lenses("Record test").nth(1).waitFor();
    await code.lenses("Record suite").waitFor();

    await code.putCursor(16, 1);
    await code.page.keyboard.insertText("test('unsaved', () => {})");
    await code.lenses("Record test").nth(2).waitFor();
    await code.pick(">File: Revert File");
    await code.lenses("Record test").nth(2).waitFor({ state: "detached" });
    assert.equal(vitestStarts(), before);
  },

  async "first-click-opens-the-failure"(code) {
    await code.lenses("Record test").first().click();
    await code.isStoppedAt("order.test.ts", 8);
    await code.page.locator(".exception-widget", { hasText: "expected 41 to be 49" }).waitFor();
    await code.row("Failures", "order.ts:8").first().waitFor();
    await code.row("Failures", "cart.ts:10").first().waitFor();
  },

  async "second-click-opens-the-faulty-line"(code) {
    await code.row("Failures", "shipping.ts:6").first().click();
    await code.isStoppedAt("shipping.ts", 6);
  },

  async "inline-values-and-dimming"(code) {
    await code.inlineValues.filter({ hasText: /net\s=\s45,\sfee\s=\s4/ }).waitFor();
    const { dimmed } = code;
    await dimmed.first().waitFor();
    assert.equal((await dimmed.allTextContents()).join("").replaceAll(/\s/g, " "), "return 0");
    assert.equal(await dimmed.first().evaluate((span) => getComputedStyle(span).opacity), "0.4");
  },

  async "origin-of-a-variable"(code) {
    await code.chooseFromMenuOf(code.row("Variables", /^net/), "Where did this come from?");
    await code.isStoppedAt("cart.ts", 8);
    await code.row("Origin", "cart.ts:10").first().waitFor();
  },

  async calls(code) {
    await code.expand(code.row("Calls", "adds shipping"));
    await code.expand(code.row("Calls", "order.test.ts:5"));
    await code.row("Calls", 'checkout(customer: "Ada"').click();
    await code.isStoppedAt("order.ts", 4);
    assert.equal(await code.row("Calls", "adds shipping to nothing").count(), 0);
  },

  async "step-back-into"(code) {
    for (const line of [7, 8]) {
      await code.toolbarButton("Step Over").click();
      await code.isStoppedAt("order.ts", line);
    }
    await code.toolbarButton("Step Back Into").click();
    await code.isStoppedAt("cart.ts", 11);
    await code.row("Variables", /^due.*41/).waitFor();
  },

  async "origin-at-the-cursor"(code) {
    await code.putCursor(11, 18);
    await code.pick(">vitrace: Where did this come from?");
    await code.isStoppedAt("shipping.ts", 6);
  },

  async suspects(code) {
    await code.row("Failures", /^Origin/).click();
    await code.row("Failures", "order.ts:8 · The wrong value passed through here").click();
    await code.isStoppedAt("order.ts", 8);
  },

  async "passing-test-at-the-cursor"(code) {
    await code.open("order.test.ts");
    await code.putCursor(13, 5);
    await code.pick(">vitrace: Record the Test at the Cursor");
    await code.isStoppedAt("order.test.ts", 12);
    await code.page.getByRole("tab", { name: "vitrace" }).click();
    await code.view("Failures").getByText("Nothing failed.").waitFor();
  },

  async "replay-from-ci"(code) {
    await code.dimmed.first().waitFor();
    await code.stopDebugging();
    await code.dimmed.first().waitFor({ state: "detached" });
    const before = vitestStarts();
    await code.open("from-ci.jsonl");
    await code.lenses("Open replay").click();
    await code.isStoppedAt("order.test.ts", 8);
    await code.row("Failures", "shipping.ts:6").first().waitFor();
    assert.equal(vitestStarts(), before);
  },

  async mcp(code) {
    await code.pick(">MCP: List Servers");
    await code.choose("vitrace");
    await code.choose("Start Server");
    await code.page.locator(".panel .view-line", { hasText: /Discovered\s[1-9]\d*\stools/ }).waitFor();
    assert.equal(vitraceStarts().at(-1), "mcp");
  },
};

await withVsCode({ vsix, home, folder: process.cwd() }, async (page) => {
  const code = new Workbench(page);
  for (const [name, check] of Object.entries(checks)) {
    console.log(name);
    await check(code).finally(() => code.screenshot(name));
  }
});
