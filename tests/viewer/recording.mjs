// The checks of the page of `shop/`, recorded by `vitrace why`. They share one browser, and run in this order.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { driving } from "./page.mjs";

/** @param {any} page @param {string} url @param {string} vitrace The binary. */
export function recordingChecks(page, url, vitrace) {
  const { texts, shows, press, mentions, isAtLine, search, openAfresh, pick, isAccessible } = driving(page);
  const ask = (...args) => JSON.parse(execFileSync(vitrace, [...args, "run.jsonl", "--json"], { encoding: "utf8" }));
  const links = () => texts("#origin article:last-child .origin-link .link");
  const openTest = (name) => page.click(`#tests >> text="${name}"`);
  const stepNumber = async () => /step (\d+)/i.exec(await page.textContent("#position"))[1];

  /** Steps on until a line of a file is the current one. */
  async function runTo(file, line) {
    const here = () =>
      page.evaluate(
        () => `${document.querySelector("#file").value}:${document.querySelector(".current .ordinal")?.textContent}`,
      );
    for (let steps = 0; (await here()) !== `${file}:${line}`; steps++) {
      assert.ok(steps < 40, `${file}:${line} was not reached`);
      await press("j");
    }
  }

  return {
    async "a wrong total leads through three files to the faulty line in three clicks"() {
      await shows("#position", "Failure 1 of 2");
      await isAtLine(7, "shop.test.ts");
      await shows("#origin h3", "order.total = 28");
      assert.deepEqual(await links(), ["order.ts:5", "price.ts:7"]);
      await page.click("#origin >> text=tax = 20");
      await isAtLine(5, "tax.ts");
      await page.click("#origin >> text=rate = 2.5");
      await isAtLine(4, "tax.ts");
      await mentions("#source .current", "RATES.standard / 10");
      await shows("#origin h3", "order.total = 28", "tax = 20", "rate = 2.5");
      await page.click("#origin .origin-link >> nth=0");
      await isAtLine(5, "order.ts");
    },

    async "a suspect opens its step"() {
      await page.click("#tabs >> text=Suspects");
      await page.click("#drawer .suspects >> text=tax.ts >> nth=0");
      assert.equal(await page.inputValue("#file"), "tax.ts");
      await shows("#stack .row .mono", "taxOn", "gross", "checkout", "(anonymous)");
    },

    async "the page is accessible, in light and in dark"() {
      await isAccessible();
      await openAfresh(url);
      await press("t", "T");
      await pick("order");
      await isAccessible();
      await openAfresh(url);
    },

    async "step over leaves g of f(g()) for the caller, and step out stays in its test"() {
      await openAfresh(`${url}#step=10`);
      await runTo("price.ts", 3);
      await press("o");
      await shows("#variables .row", "return8", "price4", "qty2");
      await shows("#variables .changed");
      await pick("return");
      assert.deepEqual(await links(), ["price.ts:3"]);
      await shows("#origin .origin-input", "price = 4", "qty = 2");
      await press("o");
      await isAtLine(6, "order.ts");
      await openTest("recurses");
      await press("u");
      await mentions("#context", "recurses");
    },

    async "in recursion an outer frame is that very call"() {
      await openTest("recurses");
      await runTo("order.ts", 13);
      for (const [n, caller] of [
        [1, "order.ts:12"],
        [2, "shop.test.ts:10"],
      ]) {
        await mentions("#variables", `${n * 10}`);
        await pick("n");
        await shows("#origin h3", `n = ${n}`);
        assert.deepEqual(await links(), [caller]);
        await press(".");
      }
      await press(",");
      await pick("own");
      await page.click("#origin .origin-link");
      await isAtLine(10, "order.ts");
      await shows("#source .current .inline", "n = 2");
    },

    async "a write of an equal value is a new origin, and the end of a block is no change"() {
      await openTest("rewrites");
      await runTo("order.ts", 19);
      await pick("same");
      assert.deepEqual(await links(), ["order.ts:18"]);
      await press("j");
      assert.deepEqual(await links(), ["order.ts:19"]);
      await pick("n");
      assert.deepEqual(await links(), ["order.ts:17"]);
      await press("j");
      assert.deepEqual(await links(), ["order.ts:20"]);
      await runTo("order.ts", 26);
      await shows("#variables .changed .label", "box", "list");
      await pick("same");
      assert.deepEqual(await links(), ["order.ts:19"]);
      await pick("list");
      for (const [index, wanted] of [["order.ts:17"], ["order.ts:21"], ["order.ts:24", "order.ts:23"]].entries()) {
        await pick(`${index}`);
        assert.deepEqual(await links(), wanted);
        const { origin } = ask("origin", "--value", `box.list[${index}]`, "--step", await stepNumber());
        assert.deepEqual(
          origin.map(({ file, line }) => `${file}:${line}`),
          wanted,
        );
      }
    },

    async "each step has the number and the stack that show gives it"() {
      const { facts } = ask("show");
      assert.ok(facts.length > 50);
      const seen = await page.evaluate(
        async (steps) => {
          const stacks = [];
          for (const step of steps) {
            location.hash = `step=${step}`;
            await new Promise((done) => addEventListener("hashchange", done, { once: true }));
            stacks.push([...document.querySelectorAll("#stack .row")].map((row) => row.title));
          }
          return stacks;
        },
        facts.map(({ step }) => step),
      );
      assert.deepEqual(
        seen,
        facts.map(({ stack }) => stack.map(({ file, line, column }) => `${file}:${line}:${column}`)),
      );
    },

    async "the call tree shows arguments and results, and opens a call"() {
      await openAfresh(url);
      await press("T");
      await page.click("#calls [aria-selected=true]");
      await page.click("#calls >> text=checkout");
      await page.click("#calls >> text=gross");
      await isAtLine(6, "price.ts");
      await shows("#calls [aria-level='3']", "netOf(price: 4, qty: 2) → 8", "gross(net: 8) → 28");
      await press("ArrowDown");
      await isAtLine(4, "tax.ts");
      await press("T");
    },

    async "each test shows its own name"() {
      await shows("#tests .in-suite .grow", "totals", "recurses", "rewrites", "keys", "differs");
    },

    async "a map's keys open, and an invisible character shows"() {
      await openTest("keys");
      await press("o");
      await pick("key 0");
      await shows("#variables [aria-level='3']", "id7");
      await mentions("#variables", String.raw`"a\u{200b}b"`);
      await search("id = 7");
      await mentions("#variables .match", "id");
      await press("Escape");
    },

    async "the keys scroll a long line and a long diff, which says that it was cut"() {
      await openTest("differs");
      await page.click("#tabs >> text=Errors");
      await mentions("#drawer .diff >> nth=0", "… the diff was cut here");
      for (const [pane, key, offset] of [
        ["source", "ArrowRight", "scrollLeft"],
        ["drawer", "End", "scrollTop"],
      ]) {
        await page.focus(`#${pane}`);
        await press(key);
        await page.waitForFunction(([id, name]) => document.getElementById(id)[name] > 0, [pane, offset]);
        await shows("#position", "Failure 2 of 2");
      }
    },

    async "the source and the variables can be read at any width"() {
      await openAfresh(url);
      for (const width of [1280, 860, 640, 390]) {
        await page.setViewportSize({ width, height: 800 });
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
        for (const selector of ["#source .current .gutter", "#variables-0"]) {
          await page.waitForFunction((wanted) => {
            const { x, y, width, height } = document.querySelector(wanted)?.getBoundingClientRect() ?? {};
            return width && document.elementFromPoint(x + width - 2, y + height / 2)?.closest(wanted);
          }, selector);
        }
      }
      await isAccessible();
      await page.setViewportSize({ width: 1280, height: 720 });
    },

    async "beyond the budget, a value has the command that gives its origin"() {
      await openAfresh(url.replace("page.html", "bounded.html"));
      await openTest("rewrites");
      await runTo("order.ts", 21);
      await pick("n");
      await shows("#origin .command", `vitrace origin run.jsonl --value box.n --step ${await stepNumber()}`);
    },
  };
}
