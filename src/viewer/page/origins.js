// Looks up the origins that `explain/origin/batch` worked out.
import { partitionPoint } from "./dom.js";
import { loadAll, Table } from "./tables.js";
/** @import { Anchor, Moment, Site } from "./replay.js" */
/** @import { Value } from "./values.js" */

/**
 * @typedef {number | null} Chain Its newest link. It is -1 where the recording does not show an origin, and null where
 *   the page does not hold it.
 * @typedef {Site & {expression: string, note?: string}} Passage
 * @typedef {[expression: string, preview: string, chain: Chain]} Input
 * @typedef {Passage & {step: number, isInferred: boolean, inputs: Input[]}} Link
 * @typedef {[first: number, histories: [name: string, versions: number[]][]]} Histories `origins.rs` has the layout.
 * @typedef {{start: number, end: number, calls: number[], firstHolder: number}} Span
 */

export class Origins {
  #tables = {
    /** @type {Table<{spans: Span[], failures: Record<number, number | null>}>} */
    index: new Table("origins"),
    /** @type {Table<Histories>} */
    calls: new Table("callOrigins"),
    /** @type {Table<Histories | null>} */
    objects: new Table("objectOrigins"),
    /** @type {Table<[step: number, passage: number, isInferred: number, older: number, inputs: number | null]>} */
    links: new Table("links"),
    /** @type {Table<Passage>} */
    passages: new Table("passages"),
    /** @type {Table<Input[]>} */
    inputs: new Table("inputs"),
  };

  static async open() {
    const origins = new Origins();
    await loadAll(origins.#tables);
    return origins;
  }

  /** @param {Moment} moment */
  ofFailure({ position }) {
    return this.#tables.index.row(0).failures[position] ?? undefined;
  }

  /**
   * @param {Anchor} anchor @param {string[]} steps A variable's name, and then the step to each member.
   * @param {Value} value @param {boolean} isObject @returns {Chain}
   */
  ofValue([call, position], steps, value, isObject) {
    const { spans } = this.#tables.index.row(0);
    const stretch = spans.at(partitionPoint(spans.length, (at) => spans[at].end <= position));
    const index = stretch && stretch.start <= position ? stretch.calls.indexOf(call) : -1;
    if (!stretch || index < 0) return null;
    let version = versionAt(this.#tables.calls.row(stretch.firstHolder + index), steps[0], position);
    for (const step of steps.slice(1)) {
      const holder = version && version.value < -1 ? this.#tables.objects.row(-2 - version.value) : null;
      version = holder ? versionAt(holder, step, position) : undefined;
    }
    // An origin must never be shown for another value than its own.
    return version && (version.value === value || (version.value < -1 && isObject)) ? version.chain : null;
  }

  /** From the newest to the oldest. @param {number} chain @returns {Link[]} */
  links(chain) {
    const links = [];
    // All links beyond an inferred one are inferred too.
    for (let isInferred = false; chain >= 0; ) {
      const [step, passage, inferredFlag, older, inputs] = this.#tables.links.row(chain);
      isInferred ||= inferredFlag === 1;
      const own = inputs === null ? [] : this.#tables.inputs.row(inputs);
      links.push({ ...this.#tables.passages.row(passage), step, isInferred, inputs: own });
      chain = older ? chain - older : -1;
    }
    return links;
  }
}

/** @param {Histories} holder @param {string} name @param {number} position */
function versionAt([first, histories], name, position) {
  const versions = histories.find(([own]) => own === name)?.[1] ?? [];
  let [from, found] = [first, -1];
  for (let at = 0; at < versions.length; at += 3) {
    from += versions[at];
    if (from <= position) found = at;
  }
  return found < 0 ? undefined : { chain: versions[found + 1], value: versions[found + 2] };
}
