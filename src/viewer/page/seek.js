// Finds the nearest moment that has something. Each gives nothing when there is none.
import { isWithin } from "./values.js";
/** @import { Moment, Replay, Place } from "./replay.js" */

/** @typedef {1 | -1} Direction */

/**
 * @param {Replay} replay @param {Moment | undefined} from @param {Direction} direction
 * @param {(moment: Moment) => unknown} isWanted
 */
export function seek({ moments }, from, direction, isWanted) {
  const start = from?.position ?? (direction > 0 ? -1 : moments.length);
  for (let position = start + direction; position >= 0 && position < moments.length; position += direction) {
    if (isWanted(moments[position])) return moments[position];
  }
}

/** Like {@link seek}, but goes round the end. @type {typeof seek} */
export function seekAround(replay, from, direction, isWanted) {
  return seek(replay, from, direction, isWanted) ?? seek(replay, undefined, direction, isWanted);
}

/** A recording's returns and throws are no hits of their own. @param {Replay} replay @param {Place} spot */
export function isHitOf({ index }, { file, line }) {
  return (/** @type {Moment} */ { kind, site }) =>
    site.line === line && site.file === file && (index.isRecording ? kind === "step" : kind !== "failure");
}

/**
 * Among a moment's predecessors or successors, the nearest at which a path has just changed.
 * @param {Replay} replay @param {Moment} from @param {Direction} direction @param {string} path
 */
export function seekChange(replay, from, direction, path) {
  const which = direction > 0 ? "successor" : "predecessor";
  for (let at = replay.neighbour(from, which); at; at = replay.neighbour(at, which)) {
    if (replay.changesAt(at).some(([changed]) => isWithin(changed, path) || isWithin(path, changed))) return at;
  }
}
