// The origin pane: where the selected value came from, link by link, and on to what it was computed from.
import { titleOf } from "./address.js";
import { byId, copy, counted, digits, element, fill, linkButton, oneLine, printable, shortSpot, span } from "./dom.js";
import { Origins } from "./origins.js";
/** @import { Chain, Input, Link } from "./origins.js" */
/** @import { Binding, Replay } from "./replay.js" */
/** @import { Session } from "./session.js" */
/** @import { Value } from "./values.js" */

/**
 * @typedef {{binding: Binding, steps: string[], value: Value}} Question A value of the selected frame.
 * @typedef {object} Answer
 * @property {string} path
 * @property {string} preview
 * @property {Chain} chain
 * @property {number} [step] The step at which `vitrace origin` finds it by its path.
 * @property {string} [absence] Why there is nothing to ask.
 * @property {boolean} [showsAll]
 */

/** Of a longer chain, this many links at each end are shown at first. */
const LINKS_AT_EACH_END = 15;

/** @param {string} word */
function shellWord(word) {
  return /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** The command looks in the innermost frame that has the name. @param {Session} session @param {string} name */
function stepToAskAt({ replay, frames, frame }, name) {
  const own = frames[frame];
  const inner = frames.slice(0, frame).filter(({ moment }) => moment === own.moment);
  const isHidden = inner.some(({ scope }) => replay.bindingsIn(scope).some((binding) => binding.name === name));
  return isHidden || (own.async && !own.asOf) ? replay.latestOf(own)?.step : (own.asOf ?? own.moment.step) || undefined;
}

/** @param {Session} session @param {Origins} origins @param {Question} question @returns {Answer} */
function answerTo(session, origins, { binding, steps, value }) {
  const [{ values }, { anchor, moment }] = [session.replay, session.frames[session.frame]];
  const { terms, isObject = false } = values.shape(value);
  const asked = { path: binding.name + steps.join(""), preview: values.previewText(value, 80) };
  if (!terms) return { ...asked, chain: null, absence: "There is no value here to follow." };
  const ofFailure = binding.role === "asserted" && steps.length === 0 ? origins.ofFailure(moment) : undefined;
  const chain = ofFailure ?? (anchor ? origins.ofValue(anchor, [binding.name, ...steps], value, isObject) : null);
  return { ...asked, chain, step: chain === null ? stepToAskAt(session, binding.name) : undefined };
}

/** @param {Session} session @param {Origins} origins @returns {Answer | undefined} */
function answerToFailure({ replay, moment, frames, frame }, origins) {
  const chain = moment && frame === 0 ? origins.ofFailure(moment) : undefined;
  if (chain === undefined) return;
  const part = moment?.failure?.assertion?.part;
  const binding = replay.bindingsIn(frames[0]?.scope).find(({ name }) => name === part);
  const preview = binding ? replay.values.previewText(binding.value, 80) : "";
  return { path: part ?? "The value that could not be used", preview, chain };
}

/** @param {Replay} replay @param {Answer} answer */
function absenceOfOrigin({ index }, { path, chain, step, absence }) {
  if (absence || chain !== null)
    return [element("p", "dim", absence ?? "The recording does not show where it came from.")];
  const notHeld = "This page does not hold its origin. A greater --origin-budget takes in more.";
  if (!step) return [element("p", "dim", notHeld)];
  const command = `vitrace origin ${shellWord(index.replay)} --value ${shellWord(oneLine(path))} --step ${step}`;
  return [
    element("p", "dim", `${notHeld} This asks about it at step ${digits(step)}:`),
    element("pre", "command", command),
    linkButton("Copy the command", () => copy(command, "command")),
  ];
}

/**
 * Returns a function to call with the selected value at every change; `isChosen` if the user has just picked it.
 * @param {Session} session @returns {(question: Question | undefined, isChosen: boolean) => void}
 */
export function mountOrigin(session) {
  const [{ replay }, pane] = [session, byId("origin")];
  for (const part of document.querySelectorAll(".of-recording"))
    part.toggleAttribute("hidden", !replay.index.isRecording);
  if (!replay.index.isRecording) return () => {};
  /** @type {Origins | undefined} */
  let origins;
  /** The value that was asked about, and then each input that was followed. @type {Answer[]} */
  let trail = [];
  /** While the user walks along a chain, it stays, and is not replaced by that of the step. */
  let isWalking = false;
  /** @type {Parameters<typeof show>} */
  let latest = [undefined, false];

  /** @param {Link} link */
  function visit(link) {
    isWalking = true;
    session.goToStep(link.step, link);
  }

  /** @param {Link} link */
  function linkRow(link) {
    const row = element(
      "button",
      { className: "origin-link", onclick: () => visit(link), title: printable(`${link.function} in ${link.file}`) },
      span("link", shortSpot(link)),
      span("dim small", ` step ${digits(link.step)} `),
      link.isInferred && span("tag warning", "inferred"),
      element("code", "", oneLine(link.expression)),
      link.note && span("dim", printable(link.note)),
    );
    row.dataset.step = `${link.step}`;
    return row;
  }

  /** @param {Input} input @param {Link} link @param {number} depth */
  function inputRow([path, preview, chain], link, depth) {
    const onclick = () => {
      trail = [...trail.slice(0, depth + 1), { path, preview, chain, step: link.step }];
      draw();
      visit((chain === null ? undefined : origins?.links(chain).at(-1)) ?? link);
      pane.querySelector("article:last-child")?.scrollIntoView({ block: "nearest" });
      /** @type {HTMLElement | null} */ (pane.querySelector("article:last-child h3"))?.focus({ preventScroll: true });
    };
    const ariaPressed = `${trail[depth + 1]?.path === path}`;
    return element("button", { className: "origin-input mono", onclick, ariaPressed }, `${oneLine(path)} = ${preview}`);
  }

  /** @param {Answer} answer @param {number} depth */
  function section(answer, depth) {
    const links = (answer.chain !== null && origins?.links(answer.chain)) || [];
    const [last, hidden] = [links.at(-1), answer.showsAll ? 0 : Math.max(0, links.length - 2 * LINKS_AT_EACH_END)];
    const showAll = () => {
      answer.showsAll = true;
      draw();
    };
    const inputs = last?.inputs.map((input) => inputRow(input, last, depth)) ?? [];
    return element(
      "article",
      "",
      element(
        "h3",
        { className: "mono", tabIndex: -1 },
        oneLine(answer.path),
        answer.preview && ` = ${answer.preview}`,
      ),
      ...(last ? [] : absenceOfOrigin(replay, answer)),
      ...links.slice(0, LINKS_AT_EACH_END).map(linkRow),
      hidden > 0 && linkButton(`Show ${counted(hidden, "more link")}`, showAll),
      ...links.slice(LINKS_AT_EACH_END + hidden).map(linkRow),
      inputs.length > 0 && element("div", "origin-inputs", span("dim", "computed from"), ...inputs),
    );
  }

  function draw() {
    fill(pane, trail.map(section));
    pane.dataset.empty = trail.length ? "" : "Select a value to see where it came from.";
  }

  /** @param {Question | undefined} question @param {boolean} isChosen */
  function show(question, isChosen) {
    latest = [question, isChosen];
    const { moment } = session;
    if (!origins) return;
    isWalking &&= !isChosen && !(moment?.failure && !pane.contains(document.activeElement));
    if (!isWalking) {
      const answer =
        (!isChosen && answerToFailure(session, origins)) || (question && answerTo(session, origins, question));
      trail = answer ? [answer] : [];
      byId("origin-note").textContent =
        answer && moment ? `at ${titleOf(replay, moment).split(" of ")[0].toLowerCase()}` : "";
      draw();
    }
    for (const row of pane.querySelectorAll("button"))
      row.ariaCurrent = row.dataset.step === `${moment?.step}` ? "step" : null;
  }

  // The rest of the page need not wait for these.
  pane.ariaBusy = "true";
  requestAnimationFrame(async () => {
    origins = await Origins.open();
    show(...latest);
    pane.ariaBusy = "false";
  });
  return show;
}
