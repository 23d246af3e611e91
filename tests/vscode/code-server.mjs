// Starts code-server with one extension, and opens it in a headless Chromium that reaches nothing else.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";

const tools = realpathSync(new URL("../../.tools", import.meta.url));
const { chromium } = createRequire(join(tools, "dev/"))("playwright-core");
const install = join(tools, "code-server/share/code-server");
// Its native modules are built for its own Node. That stays off PATH, so Vitest runs on ours.
const serverNode = join(tools, "code-server/bin/node");

/** The others, such as TypeScript's server, would only take time. */
const BUILT_INS = ["javascript", "json", "theme-defaults", "typescript-basics"];
const SETTINGS = {
  "editor.cursorBlinking": "solid",
  "editor.occurrencesHighlight": "off",
  "editor.minimap.enabled": false,
  "files.autoSave": "off",
  "remote.autoForwardPorts": false,
  "security.workspace.trust.startupPrompt": "never",
  "workbench.hover.delay": 1e9,
  "workbench.reduceMotion": "on",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};
const DEADLINE_MS = 120_000;

/** Fills `home`, and gives the arguments that keep code-server in it. */
function prepare(home) {
  for (const folder of ["built-in", "data/User"]) mkdirSync(join(home, folder), { recursive: true });
  for (const name of BUILT_INS) symlinkSync(join(install, "lib/vscode/extensions", name), join(home, "built-in", name));
  writeFileSync(join(home, "data/User/settings.json"), JSON.stringify(SETTINGS));
  const paths = { config: "config.yaml", "user-data-dir": "data", "extensions-dir": "extensions", "builtin-extensions-dir": "built-in" };
  return [join(install, "out/node/entry.js"), ...Object.entries(paths).map(([flag, path]) => `--${flag}=${join(home, path)}`)];
}

async function addressOf(server) {
  for await (const line of createInterface({ input: server.stdout, signal: AbortSignal.timeout(DEADLINE_MS) })) {
    const address = /listening on (http:\S+)/.exec(line)?.[1];
    if (address) return address;
  }
  throw new Error("code-server did not start.");
}

/** Calls `use` with a page that has `folder` open and not yet trusted. */
export async function withVsCode({ vsix, home, folder }, use) {
  const args = prepare(home);
  const env = { ...process.env, EXTENSIONS_GALLERY: "{}", XDG_DATA_HOME: home, XDG_CONFIG_HOME: home };
  execFileSync(serverNode, [...args, "--install-extension", vsix], { env });
  const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"];
  const server = spawn(serverNode, [...args, ...quiet, "--bind-addr=127.0.0.1:0", "--auth=none"], { env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(server, "exit");
  const stop = () => process.kill(-server.pid, "SIGKILL");
  // The server has a process group of its own, which a signal to ours does not reach.
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));
  process.once("exit", stop);
  let browser;
  try {
    const address = await addressOf(server);
    server.stdout.resume();
    browser = await chromium.launch({
      executablePath: process.env.CHROMIUM,
      args: ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-pings", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    });
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, reducedMotion: "reduce", serviceWorkers: "block" });
    page.setDefaultTimeout(DEADLINE_MS);
    await page.goto(`${address}?folder=${encodeURIComponent(folder)}`);
    // Spinners and progress bars are costly to draw without a GPU.
    await page.addStyleTag({ content: "*, ::before, ::after { animation: none !important; transition: none !important }" });
    await use(page);
  } finally {
    await browser?.close();
    process.off("exit", stop);
    stop();
    await ended;
  }
}
