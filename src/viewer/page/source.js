// The source pane: the current line, how often lines were hit, and values beside the code.
import { byId, counted, digits, element, fill, printable, printableBlock, span, toast } from "./dom.js";
import { highlighter } from "./highlight.js";
import { effectsBefore, inlineValues, readBy, shownText, valuesOfTokens } from "./inline.js";
import { List } from "./list.js";
import { isThrow } from "./replay.js";
import { isHitOf, seekAround } from "./seek.js";
/** @import { Shown } from "./inline.js" */
/** @import { Binding, Frame, Replay, Place } from "./replay.js" */
/** @import { Session } from "./session.js" */
/** @import { Token, Values } from "./values.js" */

/** @typedef {{count: number, isAtLeast: boolean, miss?: string}} Hits */

/** The hits of each line of each file. A line with several statements counts its busiest. @param {Replay} replay */
function countHits({ steps, index }) {
  /** @type {Map<string, Hits>} */
  const lines = new Map();
  /** @param {{file: string, line: number}} spot @param {Hits} hits */
  const note = ({ file, line }, hits) => {
    if (hits.count > (lines.get(`${line}:${file}`)?.count ?? -1)) lines.set(`${line}:${file}`, hits);
  };
  for (const stop of index.stops) {
    const miss = stop.hits ? undefined : (stop.message ?? stop.status.replace("-", " "));
    if (stop.kind === "at" || miss)
      note(stop, { count: stop.hits, isAtLeast: Boolean(stop.hitsCapped || stop.partial), miss });
  }
  for (const [number, stop] of index.stops.entries()) {
    if (stop.kind === "at") continue;
    /** @type {Map<Place, number>} */
    const counts = new Map();
    for (const { site, kind, position } of steps) {
      if (kind !== "return" && index.columns.stops[position] === number) counts.set(site, (counts.get(site) ?? 0) + 1);
    }
    const isAtLeast = Boolean(stop.recorded < stop.hits || stop.hitsCapped || stop.partial);
    for (const [site, count] of counts) note(site, { count, isAtLeast });
  }
  return lines;
}

/**
 * On the current line, a name shows its value when pointed at, and a mark tells one statement from the others.
 * @param {Values} values @param {Token[]} tokens @param {Binding[]} bindings @param {number} column
 */
function codeOf(values, tokens, bindings, column) {
  const named = bindings.length ? valuesOfTokens(values, tokens, bindings) : [];
  let [end, isPastCode] = [0, false];
  return tokens.map(([style, text], index) => {
    const isMarked = isPastCode && end === column - 1;
    end += text.length;
    isPastCode ||= text.trim() !== "";
    const title = named[index] ? shownText(values, named[index], 400) : "";
    const className = isMarked ? `${style} statement` : style;
    return className
      ? element("span", title ? { className, title } : className, printableBlock(text))
      : printableBlock(text);
  });
}

/** @param {Session} session */
function drawBanner({ moment, frames, frame }) {
  const failure = (frames[frame]?.moment ?? moment)?.failure;
  const prefix = failure === moment?.failure && !moment?.thrown?.level ? "" : "Caused by ";
  fill(
    byId("banner"),
    failure
      ? [
          element("div", "error", prefix + printableBlock(failure.message)),
          failure.note && element("div", "dim", printableBlock(failure.note)),
        ]
      : [],
  );
}

/** @param {Session} session @param {(binding: Binding, steps: string[]) => void} reveal */
export function mountSource(session, reveal) {
  const [{ replay }, { values }] = [session, session.replay];
  const pick = (/** @type {Shown} */ { binding, steps = [] }) => binding && reveal(binding, steps);
  const hitsByLine = countHits(replay);
  const highlighters = new Map([...replay.sources].map(([file, lines]) => [file, highlighter(lines)]));
  const errors = replay.index.tests.flatMap((test) => test.errors ?? []);
  const errorsByLine = new Map(errors.map(({ file, line, message }) => [`${line}:${file}`, message]));
  let file = "";
  let shownMoment = session.moment;
  /** The selected frame, if it is in this file. @type {Frame | undefined} */
  let current;
  /** @type {Map<number, Shown[]>} */
  let effects = new Map();

  const tokensOf = (/** @type {number} */ line) => highlighters.get(file)?.(line - 1) ?? [];

  /** @param {number} index */
  function draw(index) {
    const line = index + 1;
    const { moment, frame } = session;
    const tokens = tokensOf(line);
    const here = line === current?.line ? current : undefined;
    const bindings = replay.bindingsIn(here?.scope);
    const hits = hitsByLine.get(`${line}:${file}`);
    const error = errorsByLine.get(`${line}:${file}`);
    const tone = moment && isThrow(moment) ? "throw" : frame > 0 ? "outer" : "";
    const title =
      hits && `${hits.isAtLeast ? "At least " : ""}${counted(hits.count, "hit")}. Click: next. Shift-click: previous.`;
    const count =
      hits &&
      element(
        "span",
        { className: `badge ${hits.count ? "hit" : "miss"}`, title },
        digits(hits.count),
        hits.isAtLeast && "+",
      );
    return element(
      "div",
      here ? `current ${tone}` : "",
      span("gutter", span("hits", count), span("ordinal", `${line}`)),
      span(`code ${error ? "faulty" : ""}`, ...codeOf(values, tokens, bindings, here?.column ?? 0)),
      ...(here
        ? inlineValues(values, readBy(values, tokens, bindings), "At this step", pick)
        : inlineValues(values, effects.get(line) ?? [], "Just after this line last ran")),
      hits?.miss && element("span", { className: "inline warning", title: printable(hits.miss) }, printable(hits.miss)),
      error && !(here && tone === "throw") && span("inline thrown error", printable(error.slice(0, 200))),
    );
  }

  const list = new List(byId("source"), {
    draw,
    versionOf: (index) => (index + 1 === current?.line ? undefined : JSON.stringify([file, effects.get(index + 1)])),
    scrollsSideways: true,
    activate(index, event) {
      if (event instanceof MouseEvent && !(event.target instanceof Element && event.target.closest(".gutter"))) return;
      const direction = "shiftKey" in event && event.shiftKey ? -1 : 1;
      const step = seekAround(replay, session.moment, direction, isHitOf(replay, { file, line: index + 1 }));
      if (step) session.go(step);
      else toast(`No step was recorded on line ${index + 1}`);
    },
  });

  const picker = /** @type {HTMLSelectElement} */ (byId("file"));
  const missing = element("option", { hidden: true });
  fill(picker, [missing, ...[...replay.sources.keys()].map((value) => element("option", { value }, printable(value)))]);
  picker.onchange = () => session.update({ spot: { file: picker.value, line: 0 } });
  const widest = [...hitsByLine.values()].reduce((most, { count }) => Math.max(most, count), 0);
  list.box.style.setProperty("--hit-digits", `${digits(widest).length}`);

  /** @param {string} name */
  function openFile(name) {
    const lines = replay.sources.get((file = name));
    list.show(0, -1);
    Object.assign(missing, { value: lines ? "" : file, textContent: printable(file) });
    picker.value = file;
    const absence = file ? `The replay does not hold the source of ${printable(file)}.` : "There is no source to show.";
    list.box.dataset.empty = lines ? "" : absence;
    list.box.style.setProperty("--digits", `${lines?.length ?? 0}`.length.toString());
  }

  openFile("");
  session.onChange(() => {
    const { spot, moment, frame } = session;
    const place = session.frames.at(frame);
    if ((spot?.file ?? "") !== file) openFile(spot?.file ?? "");
    if (shownMoment !== moment) queueMicrotask(() => (list.box.scrollLeft = 0));
    shownMoment = moment;
    current = place?.file === file ? place : undefined;
    effects = moment && current && frame === 0 ? effectsBefore(replay, moment, tokensOf) : new Map();
    drawBanner(session);
    list.show(replay.sources.get(file)?.length ?? 0, (spot?.line || current?.line || 0) - 1, 4);
  });
}
