// The left column: the tests with their results, and the steps.
import { byId, counted, digits, element, partitionPoint, printable, shortSpot, span } from "./dom.js";
import { newAt, shownText } from "./inline.js";
import { List } from "./list.js";
import { stateOf } from "./replay.js";
/** @import { Group, Moment, Replay } from "./replay.js" */
/** @import { Session } from "./session.js" */

const MAX_INDENT = 8;
const SUITE_SEPARATOR = " > ";

/** @param {Group} group */
export function nameOf({ owner }) {
  return printable(owner.test ?? "(no known test)");
}

/** Without the names of its `describe` blocks. @param {Group} group */
export function ownNameOf(group) {
  return nameOf(group).split(SUITE_SEPARATOR).at(-1) ?? "";
}

/** @param {string} state */
export function stateIcon(state) {
  const symbol = { passed: "✓", failed: "✕", skipped: "–", unfinished: "?" }[state] ?? "·";
  return element("span", { className: `state ${state}`, role: "img", ariaLabel: state, title: state }, symbol);
}

/** @param {Group} group */
function testRow(group) {
  const { results, steps, failures } = group;
  const ms = results.reduce((sum, result) => sum + result.durationMs, 0);
  return element(
    "div",
    { title: nameOf(group), className: ownNameOf(group) === nameOf(group) ? "" : "in-suite" },
    stateIcon(failures.length ? "failed" : stateOf(group)),
    span("grow", ownNameOf(group), results.length > 1 && span("dim", ` (${results.length} tests)`)),
    steps > 0 && element("span", { className: "badge", title: counted(steps, "step") }, digits(steps)),
    ms > 0 && span("dim small", ms < 1000 ? `${Math.round(ms) || "<1"} ms` : `${(ms / 1000).toFixed(1)} s`),
  );
}

/** Each file and each `describe` block is a heading above its tests. @param {Replay} replay */
function testRows({ groups }) {
  const fileOf = (/** @type {Group} */ { owner }) =>
    printable((owner.project && `[${owner.project}] `) + owner.testFile);
  const suiteOf = (/** @type {Group} */ group) =>
    nameOf(group).split(SUITE_SEPARATOR).slice(0, -1).join(SUITE_SEPARATOR);
  return [...Map.groupBy(groups.values(), fileOf)].flatMap(([file, own]) => [
    file,
    ...own.flatMap((group, index) => {
      const isNewSuite = suiteOf(group) && (index === 0 || suiteOf(own[index - 1]) !== suiteOf(group));
      return isNewSuite ? [suiteOf(group), group] : [group];
    }),
  ]);
}

/** @param {Session} session */
export function mountTests(session) {
  const rows = testRows(session.replay);
  const list = new List(byId("tests"), {
    draw(index) {
      const row = rows[index];
      return typeof row === "string"
        ? element("div", { className: "heading", title: row }, span("grow", row))
        : testRow(row);
    },
    select(index) {
      if (typeof rows[index] !== "string") session.openGroup(rows[index]);
    },
  });
  byId("tests-pane").style.setProperty("--rows", `${rows.length}`);
  session.onChange(() => {
    const cursor = session.group ? rows.indexOf(session.group) : -1;
    if (cursor !== list.cursor || list.count !== rows.length) list.show(rows.length, cursor);
  });
}

/** What sets a moment apart: how its call ended, or else what changed. @param {Replay} replay @param {Moment} moment */
function gistOf(replay, moment) {
  const { values } = replay;
  const outcome = moment.kind === "step" ? undefined : replay.bindingsIn(replay.scopeOf(moment)).at(0);
  if (outcome?.role === "thrown") return span("error", `throws ${values.previewText(outcome.value, 60)}`);
  if (outcome?.role === "returned") return `returns ${values.previewText(outcome.value, 60)}`;
  return Array.from(newAt(replay, moment).take(3), (shown) => shownText(values, shown, 30)).join(", ");
}

/** @param {Replay} replay @param {Moment} moment */
function stepRow(replay, moment) {
  const { site, failure, thrown, step, call } = moment;
  if (failure) {
    const message = printable(`${thrown?.level ? "Cause: " : ""}${failure.message}`);
    return element("div", "", span("ordinal", stateIcon("failed")), span("grow error", message));
  }
  const isFirstOfTest = replay.moments[moment.position - 1]?.group !== moment.group;
  const where = span("where", shortSpot(site));
  where.style.marginLeft = `${Math.min(call?.depth ?? 0, MAX_INDENT) * 10}px`;
  const ordinal = span("ordinal", replay.step(step) === moment && `${step}`);
  return element(
    "div",
    isFirstOfTest ? "first-of-test" : "",
    ordinal,
    where,
    span("grow dim mono", gistOf(replay, moment)),
  );
}

/** @param {Session} session */
export function mountSteps(session) {
  const { replay } = session;
  const shown = () => session.search?.found ?? replay.moments;
  const list = new List(byId("steps"), {
    draw: (index) => stepRow(replay, shown()[index]),
    select: (index) => goToMatch(session, shown()[index]),
  });
  list.box.style.setProperty("--digits", `${replay.index.stepCount}`.length.toString());
  let search = session.search;
  session.onChange(() => {
    const [{ moment }, rows] = [session, shown()];
    const isSameList = search === session.search;
    search = session.search;
    byId("steps-note").textContent = search ? counted(rows.length, "match", "matches") : "";
    list.box.dataset.empty = rows.length ? "" : search ? "No recorded value matches." : "No step was recorded.";
    const index = partitionPoint(rows.length, (at) => rows[at].position < (moment?.position ?? 0));
    list.show(rows.length, moment && rows[index] === moment ? index : -1, 2, isSameList);
  });
}

/** Opens a failure at the frame that holds what is searched for. @param {Session} session @param {Moment} moment */
export function goToMatch(session, moment) {
  session.go(moment, moment.failure && session.search?.frameIn(moment));
}
