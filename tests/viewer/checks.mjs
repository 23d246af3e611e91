// Usage: node checks.mjs CHECK PAGE.html EXPECTED_JSON. tests/viewer.rs makes the page for each check.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { withBrowser } from "./browser.mjs";
import { driving } from "./page.mjs";
import { recordingChecks } from "./recording.mjs";

const [check, file, expectedJson] = process.argv.slice(2);
const expected = JSON.parse(expectedJson);
let page, url, shows, press, mentions, isAtLine, search, openAfresh, pick, copied, isOpen;

const checks = {
  async recording() {
    for (const [name, run] of Object.entries(recordingChecks(page, url, expected))) {
      await run().catch((error) => assert.fail(`${name}: ${error.stack}`));
    }
  },

  /** Each walk has keys, with where the adapter's same moves led. */
  async moves() {
    for (const { page: name, seed, moves } of JSON.parse(readFileSync(expected, "utf8"))) {
      await openAfresh(`${url.replace("page.html", name)}#step=1`);
      const places = await page.evaluate(
        (keys) => {
          return keys.map((key) => {
            dispatchEvent(new KeyboardEvent("keydown", { key }));
            const title = document.querySelector("#position").textContent.replace(/^(Cause of f|F)ailure.*/, "Failure");
            return [key, `${title} at ${document.querySelector("#stack-0").title}`];
          });
        },
        moves.map(([key]) => key),
      );
      assert.deepEqual(places, moves, `${name}, seed ${seed}`);
    }
  },

  async trace() {
    await shows("#summary .pill", "1 failed", "1 passed");
    await isAtLine(6);
    await shows("#source .badge", "3", "3", "2", "2", "3", "2");
    await press("j", "j");
    await isAtLine(8);
    await press("ArrowRight", "ArrowRight");
    await isAtLine(3);
    await shows("#source-1 .inline", "net = 8");
    await shows("#stack .row .mono", "price", "total", "(anonymous)");
    await press("k");
    await shows("#source .current .inline", "item.price = 4", "item.quantity = 2");

    await press("u");
    await shows("#position", "Step 6 of 15");
    await shows("#variables .changed .was", "was 0", "was 4", "was 2");
    await shows("#source-6 .inline");
    await press("O");
    await shows("#position", "Step 3 of 15");
    await press("o", "o");
    await isAtLine(10);
    await page.click("#variables .row:has(.label:text-is('sum'))");
    await press("ArrowLeft", "ArrowRight", "C");
    await shows("#position", "Step 6 of 15");
    await shows("#whole pre", "10");
    await press("]");
    await shows("#context", "cart > is wrong");
    await page.waitForURL(/#step=12$/);
    await page.goto(`${url}#step=4&frame=2`);
    await mentions("#variables", "sum");
    await page.click("#variables-absence >> text=step 3");
    await isAtLine(8);
    await page.click("#source-1 .gutter");
    await shows("#position", "Step 4 of 15");

    await search("item.price > 50");
    await press("Enter");
    await shows("#position", "Step 6 of 15");
    await press("Escape", ...Array(4).fill("Shift+Tab"), "ArrowDown");
    await shows("#position", "Step 10 of 15");
    await mentions("#drawer", "expected 5 to be 4");
    await page.click("#drawer >> text=cart.test.ts:10");
    await mentions("#source .faulty", "toBe(4)");
    await page.click("#tabs >> text=Output");
    await mentions("#drawer", "checking");

    const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await background(), light);
    await press("t");
    assert.equal(await background(), light);
    await press("?");
    await mentions("#help", "Step out");
  },

  async stop() {
    await shows("#context", "hit 1 of 3 · cart > adds tax");
    await shows("#source .current .inline", "net * 2 = 16", "net = 8");
    await press("o");
    await shows("#variables-note", "changes since step 1");
    await mentions("#variables .changed >> nth=0", "was 16");
    await shows("#summary .pill", "1 failed", "1 passed", "1 hit not recorded");
    await page.click("#tests >> text=is wrong");
    await shows("#variables-absence", "No step was recorded in this test.");
    await mentions("#source .faulty", "toBe(4)");
  },

  async kinds() {
    await pick("value");
    for (const [preview, text] of expected) {
      await shows("#variables-0 .value", preview);
      assert.equal(await copied(), text);
      await press("j");
    }
    for (const [query, found] of [
      ["inside a node", "1 match"],
      ["value.length > 499", "2 matches"],
      ["value.size = 1", "2 matches"],
      ['value["odd key"] > 0', "1 match"],
      ["initialised", "0 matches"],
      ["getter", "0 matches"],
    ]) {
      await search(query);
      await shows("#steps-note", found);
    }
    await search("#cents = 40");
    await shows("#steps-note", "1 match");
    await search("Uint8");
    await press("Enter");
    await shows("#variables .match .value", "Uint8Array(1) [7]");
    await press("Escape", "k", "v", "ArrowDown", "ArrowRight");
    await mentions("#variables", "499 more, not recorded");
  },

  async markup() {
    await shows("#source .code", "first", expected, "third \\u{202e}");
    await isAtLine(2);
    for (const pane of ["#incomplete", "#tests", "#context", "#stack", "#variables", "#drawer"])
      await mentions(pane, expected);
    await page.click("#tabs >> text=Output");
    await shows("#drawer pre", expected);
    await search(expected);
    await shows("#steps-note", "1 match");
    assert.equal(await page.locator("img, b").count(), 0);
    assert.match(await page.getAttribute("meta[http-equiv]", "content"), /^default-src 'none'; script-src 'sha256-/);
  },

  async failure() {
    await shows("#position", "Failure 1 of 2");
    await isAtLine(2);
    await shows("#banner", "Error: cannot load");
    await shows("#source .current .inline", 'error = "bad"');
    await shows("#stack .row", "loada.ts:2", "outera.ts:3", "Caused by SyntaxError: bad", "parsea.ts:1");
    await press(".");
    await shows("#variables-absence", "It was waiting at an await.");
    await press(".");
    await page.waitForURL(/#failure=1&frame=3$/);
    await openAfresh(page.url());
    await shows("#banner", "Caused by SyntaxError: bad");
    await shows("#variables .row", 'text"{oops"');

    await press("f");
    await shows("#banner", "Error: timed out");
    await search("oops");
    await press("Enter");
    await isAtLine(1);
    await page.click("#tabs >> text=Stops");
    await mentions("#drawer", "not reached");
    await shows("#source .badge.miss", "0");
  },

  async nothing() {
    await press("ArrowRight", "End", "o", "u", "f", "]", "c", ".", "n", "v", "ArrowDown", "Enter", "s", "Enter");
    await shows("#position", "No step");
    await shows("#variables-absence", "No value was recorded.");
    await search("a = 1");
    await shows("#steps-note", "0 matches");
  },

  async long() {
    await isAtLine(25_000);
    await shows("#source .badge", "20,000");
    await press("End", "ArrowLeft");
    await shows("#variables .changed", "n19999was 19998");
    await shows('#steps [aria-selected="true"]', "19999a.ts:25000n = 19999");
    assert.ok((await page.locator(".row").count()) < 200);

    await page.locator("#steps").evaluate((list) => (list.scrollTop = list.scrollHeight / 2));
    await page.click("#steps-10005");
    await shows("#position", "Step 10,006 of 20,000");
    await page.click("#timeline", { position: { x: 320, y: 40 } });
    await shows("#position", "Step 5,001 of 20,000");

    for (const [query, found] of [
      ["15", "1 match"],
      ["n >= 19991", "10 matches"],
      ["same = 15", "0 matches"],
      ["THE SAME", "20,000 matches"],
    ]) {
      await search(query);
      await shows("#steps-note", found);
    }
    for (const [hash, problem] of [
      ["step=20001", "There is no step 20001: this replay has 20,000."],
      ["step=x", "There is no step x: this replay has 20,000."],
      ["failure=1", "There is no failure 1: this replay has none."],
      ["step=1&frame=9", "There is no frame 9 here."],
    ]) {
      await openAfresh(`${url}#${hash}`);
      await shows("#problem", problem);
      await shows("#position", "Step 1 of 20,000");
    }
    await press("j");
    await shows("#problem", "");
  },
};

await withBrowser(file, async (...opened) => {
  [page, url] = opened;
  ({ shows, press, mentions, isAtLine, search, openAfresh, pick, copied, isOpen } = driving(page));
  page.setDefaultTimeout(20_000);
  await page.goto(url);
  await isOpen();
  await checks[check]();
});
