// The part of the address that names a moment and a frame, and what a moment is called.
import { digits, printable } from "./dom.js";
/** @import { Moment, Replay } from "./replay.js" */

/** @param {Replay} replay @param {Moment} moment */
export function titleOf({ index, failures }, { kind, step, thrown }) {
  if (thrown)
    return `${thrown.level ? "Cause of failure" : "Failure"} ${thrown.index + 1} of ${digits(failures.length)}`;
  const start =
    index.isRecording && kind !== "step" ? `${kind === "return" ? "Return after" : "Throw in"} step` : "Step";
  return `${start} ${digits(step)} of ${digits(index.stepCount)}`;
}

/** @param {Replay} replay @param {Moment} moment @param {number} frame */
export function addressOf(replay, { position, step, thrown }, frame) {
  const after = position - (replay.step(step)?.position ?? Infinity);
  const ofStep = after >= 0 ? `step=${step}${after ? `&after=${after}` : ""}` : `moment=${position + 1}`;
  const ofFailure = thrown && `failure=${thrown.index + 1}${thrown.level ? `&cause=${thrown.level}` : ""}`;
  return `#${ofFailure ?? ofStep}${frame ? `&frame=${frame + 1}` : ""}`;
}

/**
 * What an address names, or what is wrong with it.
 * @param {Replay} replay @param {string} hash @returns {{moment?: Moment, frame?: number, problem?: string}}
 */
export function readAddress(replay, hash) {
  const parameters = new URLSearchParams(hash.slice(1));
  const number = (/** @type {string} */ name) => Number(parameters.get(name) ?? 0);
  const missing = (/** @type {string} */ name, /** @type {number} */ count) =>
    `There is no ${name} ${printable(parameters.get(name) ?? "")}: this replay has ${count ? digits(count) : "none"}.`;
  const { moments, failures, index } = replay;
  /** @type {Moment | undefined} */
  let moment;
  if (parameters.has("step")) {
    const [step, own] = [number("step"), replay.step(number("step"))];
    if (!own && !(Number.isInteger(step) && step >= 1 && step <= index.stepCount))
      return { problem: missing("step", index.stepCount) };
    if (!own) {
      const problem = `Step ${digits(step)} was counted and not kept. This is the next that was, or else the last.`;
      return { moment: replay.stepFrom(step) ?? replay.steps.at(-1), problem };
    }
    moment = moments[own.position + number("after")];
  } else if (parameters.has("failure")) {
    const failure = failures[number("failure") - 1];
    if (!failure) return { problem: missing("failure", failures.length) };
    moment = replay.throwsOf(failure).find(({ thrown }) => thrown?.level === number("cause"));
  } else if (parameters.has("moment")) moment = moments[number("moment") - 1];
  else return {};
  if (!moment) return { problem: `This replay has nothing at ${printable(hash)}.` };
  const [frame, frames] = [(parameters.has("frame") ? number("frame") : 1) - 1, replay.framesOf(moment)];
  if (frame === 0 || frames[frame]) return { moment, frame };
  return { moment, problem: `There is no frame ${printable(parameters.get("frame") ?? "")} here.` };
}
