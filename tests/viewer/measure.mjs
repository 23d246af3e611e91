// Usage: node tests/viewer/measure.mjs PAGE.html
// Prints the page's size, and how long it takes to open and to step, as JSON. Opening counts from navigation until the
// first step is drawn. A step counts from its key, pressed as a frame begins, until that frame is drawn.
// The figures in CPU time are those of the page's main thread, which other programs on the machine disturb less.
import { statSync } from "node:fs";
import { withBrowser } from "./browser.mjs";

const PLACES = 10;
const KEYS_AT_EACH = "jjjjjojjkjjjujjkkjjO";

/** Runs in the page, before its own script. */
function noteOpening() {
  globalThis.opened = new Promise((done) => {
    const isDrawn = () => document.querySelector("#position")?.textContent;
    const look = () => (isDrawn() ? setTimeout(() => done(performance.now())) : requestAnimationFrame(look));
    requestAnimationFrame(look);
  });
}

/** Runs in the page. */
async function timeKeys(keys) {
  const times = [];
  for (const key of keys) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    dispatchEvent(new KeyboardEvent("keydown", { key }));
    await new Promise((done) => setTimeout(done));
    times.push(performance.now() - start);
  }
  return times;
}

const file = process.argv[2];
await withBrowser(file, async (page, url) => {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const cpuMs = async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return metrics.find(({ name }) => name === "TaskDuration").value * 1000;
  };
  // The browser goes on starting for a while, which is no part of opening a page.
  await page.waitForTimeout(3000);
  await page.addInitScript(noteOpening);
  await page.goto(`${url}#step=1`);
  const openMs = await page.evaluate(() => globalThis.opened);
  const openCpuMs = await cpuMs();
  await page.waitForSelector('#origin[aria-busy="true"]', { state: "detached" });
  const steps = Number((await page.textContent("#position")).split(" of ")[1]?.replaceAll(",", "") ?? 0);
  const times = [];
  let steppingCpuMs = 0;
  for (let place = 0; place < PLACES; place++) {
    await page.goto(`${url}#step=${Math.ceil((steps * (place + 0.5)) / PLACES)}`);
    const before = await cpuMs();
    times.push(...(await page.evaluate(timeKeys, KEYS_AT_EACH)));
    steppingCpuMs += (await cpuMs()) - before;
  }
  times.sort((a, b) => a - b);
  const round = (number) => Math.round(number * 10) / 10;
  const [stepMs, stepMs95, slowestStepMs] = [0.5, 0.95, 1].map((share) =>
    round(times[Math.ceil(times.length * share) - 1]),
  );
  const megabytes = round(statSync(file).size / 1e6);
  const cpu = { openCpuMs: round(openCpuMs), meanStepCpuMs: round(steppingCpuMs / times.length) };
  console.log(JSON.stringify({ steps, megabytes, openMs: round(openMs), stepMs, stepMs95, slowestStepMs, ...cpu }));
});
