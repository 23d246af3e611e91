// The top of the page: how the run went, the search box, and where the user is.
import { titleOf } from "./address.js";
import { byId, counted, digits, fill, printable, span } from "./dom.js";
import { goToMatch, nameOf } from "./outline.js";
import { isMissed } from "./replay.js";
import { Search } from "./search.js";
import { seekAround } from "./seek.js";
/** @import { Session } from "./session.js" */

/** @param {Session} session */
export function mountSummary(session) {
  const { index } = session.replay;
  const states = Map.groupBy(index.tests, (test) => test.state);
  const missed = index.stops.filter(isMissed).length;
  const errors = index.events.filter(({ kind }) => kind === "error").length;
  const unrecorded = index.stops.reduce((sum, stop) => sum + stop.hits - stop.recorded, 0);
  document.title = `${printable(index.replay)} · vitrace`;
  byId("name").textContent = printable(index.replay);
  byId("name").title = `Started ${printable(index.started)}`;
  fill(byId("summary"), [
    ...["failed", "unfinished", "passed", "skipped"].map((state) => {
      return states.has(state) && span(`pill ${state}`, `${digits(states.get(state)?.length ?? 0)} ${state}`);
    }),
    errors > 0 && span("pill failed", `${counted(errors, "error")} outside tests`),
    missed > 0 && span("pill unfinished", `${counted(missed, "stop")} missed`),
    unrecorded > 0 && span("pill skipped", `${counted(unrecorded, "hit")} not recorded`),
  ]);
  if (!index.complete) {
    const cause = index.events.find(({ kind }) => kind === "broken" || kind === "interrupted")?.message;
    byId("incomplete").textContent =
      `This replay is incomplete. ${printable(cause ?? "The file ends before its run did.")}`;
  }

  session.onChange(() => {
    const { moment, group } = session;
    const { stop, hit, attempt = 1 } = moment ? session.replay.detailsOf(moment) : {};
    byId("position").textContent = moment ? titleOf(session.replay, moment) : "No step";
    byId("problem").textContent = session.problem;
    byId("context").title = group ? nameOf(group) : "";
    byId("context").textContent = [
      hit && stop?.kind === "at" && `hit ${digits(hit)} of ${digits(stop.hits)}${stop.hitsCapped ? "+" : ""}`,
      group && nameOf(group),
      attempt > 1 && `attempt ${attempt}`,
    ]
      .filter(Boolean)
      .join(" · ");
  });
}

/** @param {Session} session @param {1 | -1} direction */
export function seekMatch({ replay, moment, search }, direction) {
  return search && seekAround(replay, moment, direction, (other) => search.has(other));
}

/** @param {Session} session */
export function mountSearch(session) {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  let running = new AbortController();

  async function runSearch() {
    running.abort();
    const { signal } = (running = new AbortController());
    const search = input.value.trim() ? new Search(session.replay, input.value.trim()) : undefined;
    input.ariaBusy = "true";
    await search?.run(signal);
    if (signal.aborted) return;
    input.ariaBusy = "false";
    session.update({ search });
  }

  let finished = Promise.resolve();
  input.oninput = () => (finished = runSearch());
  input.onkeydown = async ({ key, shiftKey }) => {
    if (key === "Escape") {
      input.value = "";
      finished = runSearch();
      byId("steps").focus();
    } else if (key === "Enter") {
      await finished;
      const match = seekMatch(session, shiftKey ? -1 : 1);
      if (match) goToMatch(session, match);
    }
  };
}
