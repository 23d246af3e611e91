// The tabs under the source: errors, suspects, console output, stops, and how the run went.
import { byId, counted, digits, element, fill, linkButton, printable, printableBlock, shortSpot, span } from "./dom.js";
import { nameOf, stateIcon } from "./outline.js";
import { chainOf, isMissed, stateOf } from "./replay.js";
import { suspectList } from "./suspects.js";
import { mountTabs } from "./tabs.js";
/** @import { Frame, Group, TestError } from "./replay.js" */
/** @import { Session } from "./session.js" */

/**
 * @typedef {object} Tab
 * @property {string} name
 * @property {string} empty What it says when it has no entries.
 * @property {{group?: Group, draw: () => HTMLElement}[]} entries
 * @property {number} [faults] How many of its entries did not hold.
 */

const ENTRIES_AT_ONCE = 20;

/** Tests write colour codes, which a page has no use for. @param {string} text */
function consoleText(text) {
  return printableBlock(text).replace(/\\u\{1b\}\[[\d;]*m/g, "");
}

/** @param {Session} session @param {Group} group */
function groupHeading(session, group) {
  const name = linkButton(nameOf(group), () => session.openGroup(group));
  return element("div", "bar", stateIcon(stateOf(group)), name, span("grow dim", printable(group.owner.testFile)));
}

/** @param {Session} session @param {TestError} error */
function errorBlock(session, { message, diff, file, line = 0 }) {
  const diffLine = (/** @type {string} */ text) =>
    span({ "-": "expected", "+": "received" }[text[0]] ?? "", `${text}\n`);
  const lines = element("pre", "diff");
  fill(lines, diff ? consoleText(diff).split("\n").map(diffLine) : []);
  const where = file && linkButton(shortSpot({ file, line }), () => session.update({ spot: { file, line } }));
  return element("div", "", element("pre", "", span("error", consoleText(message)), " ", where), diff && lines);
}

/** @param {Session} session @returns {Tab} */
function errorsTab(session) {
  const { groups, index } = session.replay;
  const tests = [...groups.values()].flatMap((group) => {
    const failures = group.failures;
    const errors = group.results.flatMap((result) => result.errors ?? []);
    const throwLinks = () =>
      failures.flatMap((moment) =>
        chainOf(moment.failure).map((failure, depth) => {
          const isIts = (/** @type {Frame} */ frame) => frame.moment.failure === failure;
          const open = () => session.go(moment, session.replay.framesOf(moment).findIndex(isIts));
          const message =
            (depth > 0 || !errors.length) &&
            span("error", `${depth ? "Caused by " : ""}${consoleText(failure.message)} `);
          return element(
            "pre",
            "",
            message,
            failure.frames[0] && linkButton(`Open the throw at ${shortSpot(failure.frames[0])}`, open),
          );
        }),
      );
    const draw = () =>
      element(
        "article",
        "",
        groupHeading(session, group),
        ...errors.map((error) => errorBlock(session, error)),
        ...throwLinks(),
      );
    return errors.length || failures.length ? [{ group, draw }] : [];
  });
  const others = index.events
    .filter(({ kind }) => ["error", "broken", "interrupted"].includes(kind))
    .map(({ message }) => {
      return { draw: () => element("article", "", element("pre", "error", consoleText(message))) };
    });
  const entries = [...others, ...tests];
  return { name: "Errors", empty: "Nothing failed.", entries, faults: entries.length };
}

/** @param {Session} session @returns {Tab} */
function suspectsTab(session) {
  const entries = session.replay.failures
    .filter(({ failure }) => failure?.suspects.length)
    .map((moment) => {
      const { group } = moment;
      return { group, draw: () => element("article", "", groupHeading(session, group), suspectList(session, moment)) };
    });
  return { name: "Suspects", empty: "No failure has suspects.", entries };
}

/** @param {Session} session @returns {Tab} */
function outputTab(session) {
  const entries = [...session.replay.groups.values()].flatMap((group) => {
    return group.results
      .filter(({ output }) => output)
      .map(({ output = "", outputCut }) => {
        const text = () => element("pre", "", consoleText(output), outputCut && span("absent", "… more, not recorded"));
        return { group, draw: () => element("article", "", groupHeading(session, group), text()) };
      });
  });
  return { name: "Output", empty: "No test wrote to the console.", entries };
}

/** @param {Session} session @returns {Tab} */
function stopsTab(session) {
  const { index, steps } = session.replay;
  const entries = index.stops.map((stop, number) => ({
    draw() {
      const open = () => {
        const step = steps.find(({ position }) => index.columns.stops[position] === number);
        if (step) session.go(step);
        else if (session.replay.sources.has(stop.file)) session.update({ spot: stop });
      };
      const which = stop.kind === "trace" && !stop.file ? "" : `the ${stop.last ? "last" : "first"} `;
      const kept = stop.recorded < stop.hits ? `, ${which}${digits(stop.recorded)} recorded` : "";
      const noun = { trace: "step", throw: "throw" }[stop.kind] ?? "hit";
      const hits =
        stop.hits || !isMissed(stop)
          ? `${stop.hitsCapped ? "at least " : ""}${counted(stop.hits, noun)}${kept}`
          : stop.partial
            ? "no hit was seen"
            : stop.status.replace("-", " ");
      const heading = element(
        "div",
        "bar",
        stateIcon(isMissed(stop) ? "failed" : "passed"),
        span("tag", stop.kind),
        linkButton(printable(stop.at), open),
        stop.if && span("mono", `if ${printable(stop.if)}`),
        span("grow dim", hits),
      );
      return element("article", "", heading, stop.message && element("pre", "warning", printableBlock(stop.message)));
    },
  }));
  return { name: "Stops", empty: "This run had no stops.", entries, faults: index.stops.filter(isMissed).length };
}

/** @param {Session} session @returns {Tab} */
function logTab({ replay: { index } }) {
  const plans = index.plans.map(({ vitestVersion, vitestRoot, vitestRootReason, files }) => {
    return ["plan", `Vitest ${vitestVersion} in ${vitestRoot} (${vitestRootReason}) runs ${files.join(", ")}`];
  });
  const events = index.events.map(({ atMs, kind, message }) => [kind, `${(atMs / 1000).toFixed(2)} s  ${message}`]);
  const entries = [...plans, ...events].map(([kind, text]) => {
    return { draw: () => element("div", "bar log", span(`tag ${kind}`, kind), element("pre", "", consoleText(text))) };
  });
  return { name: "Log", empty: "Nothing was logged.", entries };
}

/** @param {Session} session */
export function mountDrawer(session) {
  const suspects = session.replay.index.isRecording ? [suspectsTab(session)] : [];
  const tabs = [errorsTab(session), ...suspects, outputTab(session), stopsTab(session), logTab(session)];
  const panel = byId("drawer");
  let active = tabs.find((tab) => tab.faults) ?? tabs.find((tab) => tab.entries.length) ?? tabs[0];
  let group = session.group;

  const labels = tabs.map((tab) => {
    const count =
      tab.entries.length > 0 && span(`badge ${tab.faults ? "miss" : ""}`, digits(tab.faults || tab.entries.length));
    return [tab.name, count];
  });

  /** The selected test's entries come first. @param {Tab} tab */
  function open(tab, limit = ENTRIES_AT_ONCE) {
    active = tab;
    const entries = tab.entries.toSorted((a, b) => Number(b.group === group) - Number(a.group === group));
    const hadFocus = panel.contains(document.activeElement);
    fill(panel, [
      ...entries.slice(0, limit).map((entry) => entry.draw()),
      entries.length > limit &&
        linkButton(`Show more of the other ${digits(entries.length - limit)}`, () => open(tab, limit * 5)),
    ]);
    panel.dataset.empty = entries.length ? "" : tab.empty;
    if (limit === ENTRIES_AT_ONCE) panel.scrollTop = 0;
    if (hadFocus) panel.focus();
  }

  const openTab = mountTabs(byId("tabs"), labels, (index, button) => {
    panel.setAttribute("aria-labelledby", button.id);
    open(tabs[index]);
  });
  openTab(tabs.indexOf(active));
  session.onChange(() => {
    if (group === session.group) return;
    group = session.group;
    if (group && active.entries.some((entry) => entry.group === group)) open(active);
  });
}
