// The call tree, which shares its pane with the steps.
import { byId, element, printable, shortSpot, span } from "./dom.js";
import { List } from "./list.js";
import { ownNameOf } from "./outline.js";
import { mountTabs } from "./tabs.js";
/** @import { Call, Replay } from "./replay.js" */
/** @import { Session } from "./session.js" */

const MAX_CALL_INDENT = 14;

/** @param {Replay} replay @param {Call} call */
function outcomeOf(replay, { index, last }) {
  if (last.failure) return span("error", " failed");
  const passed = replay.index.columns.callList.thrown[index];
  if (passed !== undefined) return span("error", ` threw ${replay.values.previewText(passed, 60)}`);
  const [{ role, value } = { role: "", value: 0 }] = replay.bindingsIn(replay.scopeOf(last));
  if (role === "thrown") return span("error", ` threw ${replay.values.previewText(value, 60)}`);
  return role === "returned" && span("", " → ", replay.values.preview(value, 60));
}

/** @param {Replay} replay @param {Call} call @param {boolean | undefined} isOpen */
function callRow(replay, call, isOpen) {
  const { site, group } = call.first;
  const given = replay
    .argumentsOf(call)
    .map(([name, value]) => `${printable(name)}: ${replay.values.previewText(value, 24)}`);
  const row = element(
    "div",
    { ariaExpanded: isOpen?.toString(), ariaLevel: `${call.depth + 1}` },
    span("twisty"),
    span(
      "grow",
      !call.parent && span("dim", `${group.owner.test ? ownNameOf(group) : shortSpot(site)} · `),
      span(
        "mono",
        printable(site.function),
        replay.index.isRecording && site.function !== "(top level)" && span("dim", `(${given.join(", ")})`),
      ),
      span("mono", outcomeOf(replay, call)),
    ),
  );
  row.title = `${row.textContent}\n${shortSpot(site)}`;
  row.style.paddingLeft = `${Math.min(call.depth, MAX_CALL_INDENT) * 10 + 6}px`;
  return row;
}

/** Returns a function that shows the tree and goes to it. @param {Session} session */
export function mountCalls(session) {
  const { replay } = session;
  /** @type {Map<Call | undefined, Call[]> | undefined} */
  let children;
  /** @type {Set<Call>} */
  const opened = new Set();
  /** @type {Call[]} */
  let rows = [];
  const isOpen = (/** @type {Call} */ call) => (children?.has(call) ? opened.has(call) : undefined);

  const list = new List(byId("calls"), {
    draw: (index) => callRow(replay, rows[index], isOpen(rows[index])),
    versionOf: (index) => `${rows[index].index} ${isOpen(rows[index])}`,
    select: (index) => session.go(rows[index].first),
    activate(index, { target }) {
      const isTwisty = target instanceof Element && target.matches(".twisty");
      toggle(index, !(opened.has(rows[index]) && (isTwisty || target === list.box)));
    },
    tree: { nodeAt: (index) => ({ level: rows[index].depth, isOpen: isOpen(rows[index]) }), toggle },
  });

  function flatten() {
    children ??= Map.groupBy(replay.calls, (call) => call.parent);
    rows = [];
    const waiting = children.get(undefined)?.toReversed() ?? [];
    for (let call; (call = waiting.pop()); ) {
      rows.push(call);
      if (opened.has(call)) for (const child of children.get(call)?.toReversed() ?? []) waiting.push(child);
    }
  }

  /** @param {number} index @param {boolean} opens */
  function toggle(index, opens) {
    opened[opens ? "add" : "delete"](rows[index]);
    flatten();
    list.show(rows.length, index);
  }

  function redraw() {
    if (byId("calls-panel").hidden) return;
    const [current, count] = [session.moment?.call, opened.size];
    for (let call = current?.parent; call; call = call.parent) opened.add(call);
    if (!children || opened.size > count) flatten();
    list.box.dataset.empty = rows.length ? "" : "Only a recording or a trace has calls.";
    list.show(rows.length, current ? rows.indexOf(current) : -1, 2);
  }

  const open = mountTabs(byId("outline-tabs"), [["Steps"], ["Calls"]], (index) => {
    byId("steps-panel").hidden = index !== 0;
    byId("calls-panel").hidden = index !== 1;
    redraw();
  });
  open(0);
  session.onChange(redraw);
  return () => {
    const showsCalls = Boolean(byId("calls-panel").hidden);
    open(Number(showsCalls));
    byId(showsCalls ? "calls" : "steps").focus();
  };
}
