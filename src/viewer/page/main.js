// Puts the page together.
import { mountCalls } from "./calls.js";
import { mountCommands } from "./commands.js";
import { byId } from "./dom.js";
import { mountDrawer } from "./drawer.js";
import { mountSearch, mountSummary } from "./header.js";
import { mountSplitter, mountTheme } from "./layout.js";
import { mountOrigin } from "./origin.js";
import { mountSteps, mountTests } from "./outline.js";
import { Replay } from "./replay.js";
import { Session } from "./session.js";
import { mountSource } from "./source.js";
import { mountStack } from "./stack.js";
import { mountTimeline } from "./timeline.js";
import { mountVariables } from "./variables.js";

async function main() {
  const session = new Session(await Replay.open());
  byId("loading").remove();
  byId("app").hidden = false;
  for (const mount of [mountSummary, mountSearch, mountTests, mountSteps, mountStack, mountDrawer]) mount(session);
  const { goToChange, reveal } = mountVariables(session, mountOrigin(session));
  mountSource(session, reveal);
  const [switchOutline, switchTheme] = [mountCalls(session), mountTheme(mountTimeline(session))];
  for (const splitter of document.querySelectorAll("hr")) mountSplitter(splitter);
  mountCommands(session, { goToChange, switchOutline, switchTheme });
  addEventListener("hashchange", () => session.followAddress());
  session.followAddress();
}

await main();
