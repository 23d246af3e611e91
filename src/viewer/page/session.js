// What the user is looking at. The panes redraw from it, and the address names it.
import { addressOf, readAddress } from "./address.js";
import { clamp, toast } from "./dom.js";
/** @import { Frame, Group, Moment, Replay, Place } from "./replay.js" */
/** @import { Search } from "./search.js" */

/** Browsers ignore a page that rewrites its address as fast as a key repeats. */
const ADDRESS_DELAY_MS = 100;

export class Session {
  /** @type {Moment | undefined} */
  moment;
  /** @type {Frame[]} */
  frames = [];
  frame = 0;
  /** @type {Group | undefined} */
  group;
  /** What the source pane shows: the frame's line, unless the user has looked elsewhere. @type {Place | undefined} */
  spot;
  /** @type {Search | undefined} */
  search;
  /** What is wrong with the address that was opened. It shows until the next move. */
  problem = "";
  /** @type {(() => void)[]} */
  #panes = [];
  #addressTimer = 0;

  /** @param {Replay} replay */
  constructor(replay) {
    this.replay = replay;
  }

  /** @param {() => void} redraw */
  onChange(redraw) {
    this.#panes.push(redraw);
  }

  /** @param {Partial<Pick<Session, "moment" | "frames" | "frame" | "group" | "spot" | "search" | "problem">>} change */
  update(change) {
    Object.assign(this, change);
    for (const redraw of this.#panes) redraw();
  }

  /** @param {Moment} moment @param {Place} [spot] */
  go(moment, frame = 0, spot = undefined) {
    const [frames, group] = [this.replay.framesOf(moment), moment.group];
    frame = clamp(frame, 0, frames.length - 1);
    this.update({ moment, frames, frame, group, spot: spot ?? frames[frame] ?? errorSpotOf(group), problem: "" });
    clearTimeout(this.#addressTimer);
    this.#addressTimer = setTimeout(() => history.replaceState(null, "", this.link()), ADDRESS_DELAY_MS);
  }

  /** Goes to a step of a recording, and shows one line of its statement. @param {number} step @param {Place} spot */
  goToStep(step, spot) {
    const moment = this.replay.step(step);
    if (moment) return this.go(moment, 0, spot);
    this.update({ spot });
    toast("That step was counted and not kept");
  }

  /** Opens a test at its failure, else at its first step, else at its error. @param {Group} group */
  openGroup(group) {
    const moment = group.failures[0] ?? group.first;
    if (moment) return this.go(moment);
    const { testFile } = group.owner;
    const fallback = this.replay.sources.has(testFile) ? { file: testFile, line: 0 } : this.spot;
    this.update({ moment: undefined, frames: [], frame: 0, group, spot: errorSpotOf(group) ?? fallback });
  }

  link() {
    return location.href.split("#")[0] + (this.moment ? addressOf(this.replay, this.moment, this.frame) : "");
  }

  /** Opens what the address names, or else where the replay starts. */
  followAddress() {
    const { moments, groups, sources, index } = this.replay;
    const {
      moment = this.moment ?? moments[index.firstShown],
      frame,
      problem,
    } = readAddress(this.replay, location.hash);
    if (moment) this.go(moment, frame);
    else {
      const group = [...groups.values()].find(errorSpotOf);
      const [file] = sources.keys();
      const spot = index.stops.find((stop) => sources.has(stop.file)) ?? (group && errorSpotOf(group));
      this.update({ group, spot: spot ?? (file === undefined ? undefined : { file, line: 0 }) });
    }
    if (problem) this.update({ problem });
  }
}

/** @param {Group} group @returns {Place | undefined} */
function errorSpotOf({ results }) {
  const { file, line = 0 } = results.flatMap(({ errors = [] }) => errors).find((error) => error.file) ?? {};
  return file === undefined ? undefined : { file, line };
}
