// The lines that most likely caused each failure, as `vitrace why` ranked them.
import { element, linkButton, oneLine, printable, shortSpot, span } from "./dom.js";
/** @import { Moment } from "./replay.js" */
/** @import { Session } from "./session.js" */

/** @param {Session} session @param {Moment} moment A failure. */
export function suspectList(session, { failure, thrown }) {
  const values = session.replay.index.suspectValues[thrown?.index ?? 0];
  const items = (failure?.suspects ?? []).map((suspect, rank) => {
    const open = linkButton(shortSpot(suspect), () => session.goToStep(suspect.step, suspect));
    const read = values[rank].map(([name, preview]) => `${oneLine(name)} = ${preview}`).join(", ");
    return element(
      "li",
      "",
      element("div", "", open, span("dim", ` in ${printable(suspect.function)}: `), printable(suspect.reason)),
      element("code", "", oneLine(suspect.expression), read && span("dim", `  ${read}`)),
    );
  });
  return element("ol", "suspects", ...items);
}
