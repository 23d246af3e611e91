// Usage: node firefox.mjs PAGE.html. Takes the page of `shop/` through Firefox, which Playwright cannot drive.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const driver = spawn(process.env.GECKODRIVER ?? "geckodriver", ["--port", "0", "--websocket-port", "0"], {
  stdio: ["ignore", "pipe", "ignore"],
});
const address = await new Promise((resolve, reject) => {
  driver.on("error", reject).on("exit", () => reject(new Error("geckodriver ended")));
  createInterface(driver.stdout).on("line", (line) => /Listening on /.test(line) && resolve(line.split(" on ")[1]));
});

async function request(path, body, method = "POST") {
  const sent = { method, headers: { "content-type": "application/json" }, body: body && JSON.stringify(body) };
  const response = await fetch(`http://${address}/session${path}`, sent);
  const { value } = await response.json();
  assert.ok(response.ok, `${path}: ${value?.message}`);
  return value;
}

try {
  // Offline, it asks Mozilla's servers for nothing.
  const options = { binary: process.env.FIREFOX, args: ["-headless", "-offline", "-width=1280", "-height=800"] };
  const alwaysMatch = { "moz:firefoxOptions": options, timeouts: { implicit: 20_000 } };
  const { sessionId } = await request("", { capabilities: { alwaysMatch } });
  const send = (path, body = {}) => request(`/${sessionId}${path}`, body);
  const find = async (value, using = "css selector") => Object.values(await send("/element", { using, value }))[0];
  const click = async (text) => send(`/element/${await find(`//button[.=${JSON.stringify(text)}]`, "xpath")}/click`);
  const type = async (selector, text) => send(`/element/${await find(selector)}/value`, { text });
  const run = (script) => send("/execute/sync", { script: `return ${script}`, args: [] });
  const line = () => run("file.value + ':' + document.querySelector('.current .ordinal').textContent");
  try {
    await send("/url", { url: pathToFileURL(process.argv[2]).href });
    await click("tax = 20");
    await click("rate = 2.5");
    assert.equal(await line(), "tax.ts:4");
    await type("#steps", "uu");
    assert.equal(await line(), "order.ts:6");
    await type("#search", 'item["qty"] > 1');
    await find("#variables .match");
    assert.equal(await run("document.querySelector('#variables .match').textContent"), "qty2");
    assert.equal(await run("document.documentElement.scrollWidth - document.documentElement.clientWidth"), 0);
  } finally {
    await request(`/${sessionId}`, undefined, "DELETE");
  }
} finally {
  driver.kill();
}
