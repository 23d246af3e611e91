// The stack of a step, or the frames of a failure and its causes.
import { byId, element, printable, shortSpot, span } from "./dom.js";
import { List } from "./list.js";
import { chainOf } from "./replay.js";
/** @import { Frame } from "./replay.js" */
/** @import { Session } from "./session.js" */

/** @param {Frame} frame */
function frameRow(frame) {
  return element(
    "div",
    { title: printable(`${frame.file}:${frame.line}:${frame.column}`) },
    frame.async && span("tag", "await"),
    span(`grow mono ${frame.scope === null ? "dim" : ""}`, printable(frame.function)),
    span("dim", shortSpot(frame)),
  );
}

/** @param {Session} session */
export function mountStack(session) {
  /** A heading, or the number of a frame. @type {(string | number)[]} */
  let rows = [];
  const list = new List(byId("stack"), {
    draw(index) {
      const row = rows[index];
      return typeof row === "number"
        ? frameRow(session.frames[row])
        : element("div", { className: "heading", title: row }, span("grow", row));
    },
    versionOf(index) {
      const row = rows[index];
      if (typeof row === "string") return row;
      const frame = session.frames[row];
      return [frame.function, frame.file, frame.line, frame.column, frame.async, frame.scope === null].join();
    },
    select(index) {
      if (session.moment && typeof rows[index] === "number") session.go(session.moment, rows[index]);
    },
  });
  session.onChange(() => {
    const { replay, moment, frames } = session;
    rows = [...frames.keys()];
    let start = 0;
    for (const [depth, { message, note, frames: own }] of chainOf(moment?.failure).entries()) {
      if (depth > 0)
        rows.splice(start++, 0, printable(`Caused by ${message}${note && !own.length ? ` (${note})` : ""}`));
      start += own.length;
    }
    if (moment && replay.detailsOf(moment).isStackCut) rows.push("… more frames, not recorded");
    list.show(rows.length, rows.indexOf(session.frame));
  });
}
