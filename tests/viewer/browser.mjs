// Opens a page in a headless Chromium that is kept off the network.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";

const { chromium } = createRequire(new URL("../../.tools/dev/", import.meta.url))("playwright-core");

function findChromium() {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const found = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!found) throw new Error("There is no chromium on PATH. Install it, or set CHROMIUM to a Chromium or Chrome.");
  return found;
}

/**
 * Calls `use` with a blank tab and the file's URL. Fails if the page throws, logs an error or loads anything.
 * @param {string} file
 * @param {(page: any, url: string) => Promise<void>} use
 */
export async function withBrowser(file, use) {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--no-pings",
      "--host-resolver-rules=MAP * ~NOTFOUND",
    ],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, offline: true });
    const url = pathToFileURL(file).href;
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on(
      "request",
      (request) =>
        (request.isNavigationRequest() && request.url().startsWith("file:")) ||
        faults.push(`asked for ${request.url()}`),
    );
    await use(page, url).catch((error) => faults.push(error.stack));
    if (faults.length) throw new Error(faults.join("\n"));
  } finally {
    await browser.close();
  }
}
