// The whole run in one strip: a band for each test, and under it the shape of the steps.
import { titleOf } from "./address.js";
import { byId, clamp, shortSpot } from "./dom.js";
import { nameOf } from "./outline.js";
import { isThrow, stateOf } from "./replay.js";
/** @import { Moment, Replay } from "./replay.js" */
/** @import { Session } from "./session.js" */

const BAND_HEIGHT = 18;

/** @param {Replay} replay @param {Moment} moment */
function describeMoment(replay, moment) {
  const where = moment.site.file ? ` · ${shortSpot(moment.site)}` : "";
  return `${titleOf(replay, moment)}${where} · ${nameOf(moment.group)}`;
}

/** Ranks the lines that have steps, so that a loop draws a saw and a call a jump. @param {Moment[]} moments */
function lanesOf(moments) {
  const places = [...new Set(moments.map(({ site }) => site))];
  places.sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
  let count = 0;
  const lanes = new Map(
    places.map((place, index) => {
      if (place.line !== places[index - 1]?.line || place.file !== places[index - 1].file) count++;
      return [place, count - 1];
    }),
  );
  return { lanes, count };
}

/** Returns a function that paints it again, for when the colours change. @param {Session} session */
export function mountTimeline(session) {
  const { moments } = session.replay;
  const [strip, cursor, tip] = [byId("timeline"), byId("timeline-cursor"), byId("timeline-tip")];
  const canvas = /** @type {HTMLCanvasElement} */ (strip.querySelector("canvas"));
  const { lanes, count: laneCount } = lanesOf(moments);
  let search = session.search;
  strip.hidden = session.replay.steps.length === 0;
  strip.ariaValueMax = `${moments.length}`;

  function paint() {
    const { clientWidth: width, clientHeight: height } = strip;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    // A canvas cannot read `light-dark()`, so an element resolves each colour.
    const colours = Object.fromEntries(
      ["accent", "red", "green", "dim", "text", "amber"].map((name) => {
        canvas.style.color = `var(--${name})`;
        return [name, getComputedStyle(canvas).color];
      }),
    );
    const unit = width / moments.length;
    /** Many steps fall on one pixel, which is painted once. */
    const painted = new Uint8Array(width * height);
    /**
     * @param {string} colour
     * @param {(moment: Moment) => unknown} isMarked
     * @param {(moment: Moment) => number} top
     * @param {number} tall
     */
    const mark = (colour, isMarked, top, tall) => {
      pen.fillStyle = colours[colour];
      painted.fill(0);
      for (const moment of moments) {
        if (!isMarked(moment)) continue;
        const x = Math.min(Math.floor(moment.position * unit), width - 2);
        const y = Math.round(top(moment));
        if (!painted[x * height + y]) pen.fillRect(x, y, Math.max(1.5, unit - (unit > 4 ? 1.5 : 0)), tall);
        painted[x * height + y] = 1;
      }
    };

    pen.font = `11px ${getComputedStyle(strip).fontFamily}`;
    for (let start = 0, end = 0; start < moments.length; start = end) {
      const { group } = moments[start];
      while (end < moments.length && (moments[end].group === group || (end - start) * unit < 1)) end++;
      const [x, span] = [start * unit, (end - start) * unit];
      pen.fillStyle = colours[{ passed: "green", failed: "red" }[stateOf(group)] ?? "dim"];
      pen.globalAlpha = 0.18;
      pen.fillRect(x, 0, Math.max(1, span - 2), BAND_HEIGHT);
      pen.globalAlpha = 1;
      pen.fillStyle = colours.text;
      let label = span > 40 ? nameOf(group).slice(-200) : "";
      while (label.length > 1 && pen.measureText(label).width > span - 12) label = `…${label.slice(2)}`;
      pen.fillText(label, x + 5, 13);
    }

    const room = height - BAND_HEIGHT - 12;
    const laneOf = (/** @type {Moment} */ { site }) => (lanes.get(site) ?? 0) + 0.5;
    pen.globalAlpha = 0.2;
    mark(
      "amber",
      (moment) => search?.has(moment),
      () => BAND_HEIGHT,
      height,
    );
    pen.globalAlpha = 1;
    mark(
      "accent",
      ({ failure }) => !failure,
      (moment) => BAND_HEIGHT + 4 + (laneOf(moment) / laneCount) * room,
      3,
    );
    mark("red", isThrow, () => BAND_HEIGHT + 4, room + 4);
  }

  /** @param {PointerEvent} event */
  function point(event) {
    const { left, width } = strip.getBoundingClientRect();
    const moment = moments[clamp(Math.floor(((event.clientX - left) / width) * moments.length), 0, moments.length - 1)];
    tip.textContent = describeMoment(session.replay, moment);
    tip.style.left = `${clamp(event.clientX - left - tip.offsetWidth / 2, 0, width - tip.offsetWidth)}px`;
    if (event.type === "pointerdown") strip.setPointerCapture(event.pointerId);
    if (strip.hasPointerCapture(event.pointerId) && moment !== session.moment) session.go(moment);
  }

  strip.onpointerdown = strip.onpointermove = point;
  // The first step need not wait for the picture.
  new ResizeObserver(() => setTimeout(paint)).observe(strip);
  session.onChange(() => {
    const { moment } = session;
    if (search !== session.search) {
      search = session.search;
      paint();
    }
    cursor.hidden = !moment;
    if (!moment) return;
    cursor.style.left = `${(((moment.position + 0.5) / moments.length) * 100).toFixed(2)}%`;
    strip.ariaValueNow = `${moment.position + 1}`;
    strip.ariaValueText = describeMoment(session.replay, moment);
  });
  return paint;
}
