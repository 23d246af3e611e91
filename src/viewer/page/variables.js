// The variable tree, which marks what changed, and the box that shows the selected value whole.
import {
  byId,
  copy,
  counted,
  digits,
  element,
  fill,
  linkButton,
  printable,
  printableBlock,
  span,
  toast,
} from "./dom.js";
import { List } from "./list.js";
import { seekChange } from "./seek.js";
import { isWithin } from "./values.js";
/** @import { Question } from "./origin.js" */
/** @import { Binding, Change } from "./replay.js" */
/** @import { Session } from "./session.js" */

/**
 * @typedef {Question & {label: string, names: string[]}} TreeNode `names` are those that a search goes by.
 * @typedef {TreeNode & {key: string, path: string, changes: Change[], isOpen?: boolean, note?: string}} TreeRow
 *   `changes` are those in it. A note says what was left out.
 */

/** A variable with no more members than this starts open. */
const SMALL_VALUE = 3;
const WHOLE_VALUE_WIDTH = 20_000;

/** @param {Binding} binding @param {string[]} steps */
function keyOf({ role, name }, steps) {
  return `${role} ${name}${steps.join("")}`;
}

/** @param {Session} session @param {Map<string, boolean>} toggled */
function treeRows({ replay, moment, frames, frame, search }, toggled) {
  /** @type {TreeRow[]} */
  const rows = [];
  /** @param {TreeNode} node @param {Change[]} around */
  function add(node, around) {
    const { binding, names, steps, value } = node;
    const [key, path] = [keyOf(binding, steps), binding.name + steps.join("")];
    const changes = around.filter(([changed]) => isWithin(changed, path));
    const [{ members: { length } = [] }, { omission }] = [replay.values.getBody(value), replay.values.shape(value)];
    const startsOpen = () =>
      search
        ? replay.values.members(value).some((member) => search.contains([...names, member.name], member.value))
        : steps.length === 0 && length <= SMALL_VALUE && binding.role !== "thrown" && !omission;
    const isOpen = length ? (toggled.get(key) ?? startsOpen()) : undefined;
    rows.push({ ...node, key, path, changes, isOpen });
    if (!isOpen) return;
    for (const { label, name, step, value: member } of replay.values.members(value)) {
      add({ binding, label, names: [...names, name], steps: [...steps, step], value: member }, changes);
    }
    if (omission) rows.push({ ...node, names: [...names, ""], key: `${key} …`, path, changes: [], note: omission });
  }
  const changes = moment && frame === 0 ? replay.changesAt(moment) : [];
  for (const binding of replay.bindingsIn(frames[frame]?.scope)) {
    const { name, value, role } = binding;
    add({ binding, label: printable(name), names: [name], steps: [], value }, role === "asserted" ? [] : changes);
  }
  return rows;
}

/** @param {Session} session @param {TreeRow} row */
function treeRow({ search, replay: { values } }, { binding, label, names, path, value, changes, isOpen, note }) {
  // An item that was taken out of a list leaves its path to the next one, which has not changed.
  const own = changes.find(([changed, , after]) => changed === path && after !== null);
  const isChanged = own || changes.some(([changed]) => changed !== path);
  const isRoot = names.length === 1;
  const row = note
    ? element("div", "", span("twisty"), span("absent", note))
    : element(
        "div",
        {
          className: `${isChanged ? "changed" : ""} ${search?.matches(names, value) ? "match" : ""}`,
          ariaExpanded: isOpen?.toString(),
        },
        span("twisty"),
        isRoot && binding.role === "watch" && span("tag", "watch"),
        span(isRoot ? `label ${binding.role}` : "label field", label),
        span("grow", values.preview(value, 120)),
        own && span("was", own[1] === null ? "new" : `was ${values.previewText(own[1], 40)}`),
      );
  row.ariaLevel = `${names.length}`;
  row.style.paddingLeft = `${names.length * 14 - 10}px`;
  return row;
}

/** What the reader must know of the frame, and why the tree is empty if it is. @param {Session} session */
function remarksOn(session) {
  const { replay, moment, frames, frame } = session;
  if (!moment) return [replay.moments.length ? "No step was recorded in this test." : "No value was recorded."];
  const shown = frames.at(frame);
  if (!shown) return ["No variables could be read."];
  const seen = shown.asOf ? replay.step(shown.asOf) : undefined;
  return [
    shown.note && printableBlock(shown.note.replace(/^\p{Ll}/u, (letter) => letter.toUpperCase())),
    seen &&
      span(
        "",
        "As they were at ",
        linkButton(`step ${digits(seen.step)}`, () => session.go(seen)),
        ". ",
      ),
    shown.scope !== null && replay.bindingsIn(shown.scope).length === 0 && "There are no variables here.",
  ];
}

/** @param {Session} session @param {(question: Question | undefined, isChosen: boolean) => void} showOrigin */
export function mountVariables(session, showOrigin) {
  const { values } = session.replay;
  /** What the user opened or closed, which lasts from step to step. @type {Map<string, boolean>} */
  const toggled = new Map();
  /** @type {TreeRow[]} */
  let rows = [];
  let selected = "";
  let search = session.search;

  const list = new List(byId("variables"), {
    draw: (index) => treeRow(session, rows[index]),
    versionOf(index) {
      const { key, label, value, changes, isOpen } = rows[index];
      return JSON.stringify([key, label, value, changes, isOpen, search?.query]);
    },
    select(index) {
      selected = rows[index].key;
      drawSelected(true);
    },
    activate: (index) => toggle(index, !rows[index].isOpen),
    tree: { nodeAt: (index) => ({ level: rows[index].names.length, isOpen: rows[index].isOpen }), toggle },
  });

  /** @param {number} index @param {boolean} isOpen */
  function toggle(index, isOpen) {
    toggled.set(rows[index].key, isOpen);
    redraw(true);
  }

  /** Opens the tree down to a value, and selects it. @param {Binding} binding @param {string[]} steps */
  function reveal(binding, steps) {
    for (const depth of steps.keys()) toggled.set(keyOf(binding, steps.slice(0, depth)), true);
    selected = keyOf(binding, steps);
    redraw(true);
    list.show(rows.length, list.cursor);
  }

  /** @param {1 | -1} direction */
  function goToChange(direction) {
    const { replay, moment } = session;
    const row = rows[list.cursor];
    if (!row || !moment) return toast("Select a variable first");
    const from = session.frame === 0 ? moment : replay.latestOf(session.frames[session.frame]);
    const step = from && seekChange(replay, from, direction, row.path);
    if (step) session.go(step);
    else
      toast(`No ${direction > 0 ? "later" : "earlier"} change was recorded in this ${moment.call ? "call" : "test"}`);
  }

  /** @param {boolean} isChosen */
  function drawSelected(isChosen) {
    const row = rows[list.cursor];
    showOrigin(row, isChosen);
    if (!row) return fill(byId("whole"), []);
    const [{ isString, omission }, text] = [values.shape(row.value), values.text(row.value, WHOLE_VALUE_WIDTH)];
    const canSeek = !session.moment?.failure;
    fill(byId("whole"), [
      element(
        "div",
        "bar",
        span("grow mono", printable(row.path), isString && span("dim", ` ${counted(text.length, "character")}`)),
        canSeek && linkButton("‹ earlier change", () => goToChange(-1)),
        canSeek && linkButton("later change ›", () => goToChange(1)),
        linkButton("copy", () => copy(values.text(row.value), "value")),
      ),
      element(
        "pre",
        { className: "scrolls", tabIndex: 0, role: "group", ariaLabel: "The whole value" },
        span(isString ? "string" : "", printableBlock(text)),
        isString && omission && span("absent", omission),
      ),
    ]);
  }

  function redraw(isChosen = false) {
    const { replay, moment, frame } = session;
    if (search !== session.search) toggled.clear();
    search = session.search;
    rows = treeRows(session, toggled);
    fill(byId("variables-absence"), remarksOn(session));
    const before = moment && frame === 0 ? replay.neighbour(moment, "predecessor") : undefined;
    byId("variables-note").textContent = before ? `changes since step ${digits(before.step)}` : "";
    const match = search ? rows.findIndex((row) => search?.matches(row.names, row.value)) : -1;
    if (match >= 0 && document.activeElement !== list.box) list.show(rows.length, match, 2);
    const cursor = rows.findIndex((row) => row.key === selected);
    list.show(rows.length, cursor, false);
    drawSelected(isChosen);
  }

  session.onChange(redraw);
  return { goToChange, reveal };
}
