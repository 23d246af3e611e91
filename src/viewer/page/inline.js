// The values that stand beside the code.
import { element, printable } from "./dom.js";
import { isWithin } from "./values.js";
/** @import { Binding, Moment, Replay } from "./replay.js" */
/** @import { Token, Value, Values } from "./values.js" */

/**
 * @typedef {object} Shown
 * @property {string} path
 * @property {Value | string} value A size is no recorded value, and has only its text.
 * @property {Binding} [binding] With `steps`, where it is among the selected frame's values.
 * @property {string[]} [steps]
 */

/** How far back in a call to look for what its earlier lines did. */
const EARLIER_STEPS = 60;
const INLINE_VALUES = 6;

/** @param {Binding} binding @returns {Shown} */
function whole(binding) {
  return { path: binding.name, value: binding.value, binding, steps: [] };
}

/** @param {Values} values @param {Shown | undefined} parent @param {string} name @returns {Shown | undefined} */
function memberNamed(values, parent, name) {
  if (typeof parent?.value !== "number") return;
  const { path, binding, steps = [] } = parent;
  const member = values.members(parent.value).find(({ step }) => step === `.${name}`);
  if (member) return { path: path + member.step, value: member.value, binding, steps: [...steps, member.step] };
  const size = values.shape(parent.value).terms?.size;
  return size?.[0] === name ? { path: `${path}.${name}`, value: `${size[1]}` } : undefined;
}

/**
 * The recorded value of each token that has one: a variable, or a member such as the `price` of `item.price`.
 * @param {Values} values @param {Token[]} tokens @param {Binding[]} bindings
 */
export function valuesOfTokens(values, tokens, bindings) {
  const variables = new Map(bindings.filter(({ role }) => role === "variable").map((one) => [one.name, whole(one)]));
  /** @type {(Shown | undefined)[]} */
  const found = [];
  for (const [index, [style, text]] of tokens.entries()) {
    if (style.includes("member"))
      found.push(memberNamed(values, found[index - (tokens[index - 2]?.[1] === "?" ? 3 : 2)], text));
    else found.push(["string", "comment", "key"].includes(style) ? undefined : variables.get(text));
  }
  return found;
}

/** @param {Values} values @param {Shown} shown */
function isWorthShowing(values, { value }) {
  return typeof value === "string" || !values.shape(value).isDull;
}

/** @param {Values} values @param {Shown} shown @param {number} width */
export function shownText(values, { path, value }, width) {
  return `${printable(path)} = ${typeof value === "string" ? value : values.previewText(value, width)}`;
}

/** What a line reads, after all that is not a variable. @param {Values} values @param {Token[]} tokens @param {Binding[]} bindings */
export function readBy(values, tokens, bindings) {
  const read = valuesOfTokens(values, tokens, bindings).filter((one) => one !== undefined);
  const innermost = read.filter(({ path }, index) => !read[index + 1]?.path.startsWith(`${path}.`));
  const distinct = new Map(innermost.filter((one) => isWorthShowing(values, one)).map((one) => [one.path, one]));
  return [...bindings.filter(({ role }) => role !== "variable").map(whole), ...distinct.values()];
}

/** What is new at a moment: its changes, or with no predecessor all its values. @param {Replay} replay @param {Moment} moment */
export function newAt(replay, moment) {
  const all = replay.neighbour(moment, "predecessor")
    ? replay.changesAt(moment).map(([path, , value]) => ({ path, value: value ?? "(removed)" }))
    : replay.bindingsIn(replay.scopeOf(moment)).map(whole);
  return all.values().filter((one) => isWorthShowing(replay.values, one));
}

/**
 * What each earlier line of this call changed when it last ran.
 * @param {Replay} replay @param {Moment} moment @param {(line: number) => Token[]} tokensOf
 */
export function effectsBefore(replay, moment, tokensOf) {
  /** @type {Map<number, Shown[]>} */
  const effects = new Map();
  // A trace with a condition skips statements, so its next step does not show what a line did.
  if (!replay.numberOf(moment.call) || replay.detailsOf(moment).stop?.if) return effects;
  /** @type {string[]} */
  const changedSince = [];
  let step = moment;
  for (let count = 0, previous; count < EARLIER_STEPS && (previous = replay.neighbour(step, "predecessor")); count++) {
    const { line, file } = previous.site;
    if (file === moment.site.file && !effects.has(line)) {
      const words = tokensOf(line).map(([, text]) => text);
      // A loop's header is a step only once, so what it set on the first pass is soon out of date.
      const isStale = (/** @type {string} */ path) =>
        words.includes("for") && changedSince.some((other) => isWithin(other, path) || isWithin(path, other));
      const named = newAt(replay, step).filter(
        ({ path }) => words.some((word) => isWithin(path, word)) && !isStale(path),
      );
      effects.set(line, named.take(INLINE_VALUES).toArray());
    }
    for (const [path] of replay.changesAt(step)) changedSince.push(path);
    step = previous;
  }
  return effects;
}

/** @param {Values} values @param {Shown[]} all @param {string} title @param {(shown: Shown) => void} [pick] */
export function inlineValues(values, all, title, pick) {
  return all.slice(0, INLINE_VALUES).map((shown) => {
    const { path, value, binding } = shown;
    const isOutcome = binding?.role === "returned" || binding?.role === "thrown";
    const onclick = pick && binding ? () => pick(shown) : null;
    return element(
      "span",
      { className: `inline ${binding?.role ?? ""} ${onclick ? "pickable" : ""}`, title, onclick },
      isOutcome ? `${binding.role} ` : `${printable(path)} = `,
      typeof value === "string" ? value : values.preview(value, 48),
    );
  });
}
