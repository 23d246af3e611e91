// Looks a typed query up in the terms that `replay/search.rs` gave each value.
/** @import { Moment, Replay } from "./replay.js" */
/** @import { Terms, Value } from "./values.js" */

/** @type {Record<string, (a: number, b: number) => boolean>} */
const ORDERINGS = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b };
const SLICE_MS = 12;

/** @param {string | undefined} text */
function asNumber(text) {
  return text ? Number(text) : NaN;
}

/** Any part of a text in any case, but only the whole of a number: 5 does not find 150. @param {string} query */
function textTest(query) {
  const [needle, number] = [query.replace(/^(["'])(.+)\1$/s, "$2").toLowerCase(), asNumber(query)];
  return (/** @type {Terms} */ terms) =>
    asNumber(terms.number) === number || terms.words.toLowerCase().includes(needle);
}

/** @param {string} operator @param {string} operand @returns {(terms: Terms, isString?: boolean) => boolean} */
function comparisonTest(operator, operand) {
  const number = asNumber(operand);
  if (operator in ORDERINGS) return (terms) => ORDERINGS[operator](asNumber(terms.number), number);
  const quoted = /^(["'])(.*)\1$/s.exec(operand)?.[2];
  return (terms, isString = false) => {
    const isSame = asNumber(terms.number) === number || terms.words === operand;
    return (quoted === undefined ? isSame : isString && terms.words === quoted) !== operator.startsWith("!");
  };
}

/** `items[0]["unit price"]` has three names. @param {string} path */
function namesIn(path) {
  const names = path.matchAll(/\[\s*(["'])(?<quoted>.*?)\1\s*\]|(?<plain>[^.[\]?]+)/gs);
  return Array.from(names, ({ groups }) => groups?.quoted ?? groups?.plain ?? "");
}

/**
 * A query is text to find in any value, or `name = value` with a name or a path, and `=`, `!=`, `<`, `>`, `<=` or
 * `>=`.
 */
export class Search {
  /** @type {Moment[]} */
  found = [];
  /** For each value: whether it, or anything inside it, matches under whatever name it has. */
  #holds;
  #isFound;

  /** @param {Replay} replay @param {string} query */
  constructor(replay, query) {
    const [, name, operator, operand] = /^(.*[^\s!=<>])\s*(!?={1,3}|[<>]=?)\s*([^\s=].*)$/s.exec(query) ?? [];
    this.replay = replay;
    this.query = query;
    this.hasText = textTest(query);
    /** A watch is named by all of its text, so the whole is a name too. */
    this.paths = operator ? [namesIn(name), [name]].filter((path) => path.length > 0) : [];
    this.compares = operator ? comparisonTest(operator, operand) : () => false;
    this.#holds = new Uint8Array(replay.values.tables.nodes.size);
    this.#isFound = new Uint8Array(replay.moments.length);
  }

  /**
   * Whether the rest of a path leads from a value to one that compares as asked.
   * @param {Value} value @param {string[]} path @param {number} from @returns {boolean}
   */
  #leads(value, path, from, mayDescend = true) {
    const { values } = this.replay;
    const [{ terms, isString }, { members = [] }] = [values.shape(value), values.getBody(value)];
    if (from === path.length) return terms !== undefined && this.compares(terms, isString);
    const size = from === path.length - 1 && terms?.size?.[0] === path[from] ? terms.size[1] : undefined;
    if (size !== undefined && this.compares({ words: "", number: `${size}` })) return true;
    const leads = (/** @type {string[]} */ member, /** @type {number} */ index) =>
      member[2] === path[from] && this.#leads(values.tables.nodes.row(value)[index + 1], path, from + 1);
    return mayDescend && members.some(leads);
  }

  /** Whether a path of the query starts in `names`, or just after them. @param {string[]} names @param {Value} value */
  #isOnPath(names, value, mayDescend = true) {
    return this.paths.some((path) => {
      for (let taken = Math.min(path.length, names.length); taken >= 0; taken--) {
        const fits = path.slice(0, taken).every((part, index) => part === names[names.length - taken + index]);
        if (fits && this.#leads(value, path, taken, mayDescend)) return true;
      }
      return false;
    });
  }

  /** Whether this very value matches. @param {string[]} names From its variable on. @param {Value} value */
  matches(names, value) {
    const { terms } = this.replay.values.shape(value);
    return terms !== undefined && (this.hasText(terms) || this.#isOnPath(names, value, false));
  }

  /** Whether it, or anything inside it, matches. @param {string[]} names @param {Value} value */
  contains(names, value) {
    return this.#holds[value] === 1 || this.#isOnPath(names, value);
  }

  /** @param {Moment} moment */
  has({ position }) {
    return this.#isFound[position] === 1;
  }

  /** @param {number | null} scope */
  #isIn(scope) {
    return this.replay.bindingsIn(scope).some(({ name, value }) => this.contains([name], value));
  }

  /** The first of a failure's own frames that holds a match, or -1. @param {Moment} moment */
  frameIn(moment) {
    return this.replay.framesOf(moment).findIndex((frame) => frame.moment === moment && this.#isIn(frame.scope));
  }

  /** Looks at each distinct value once, and lets the page answer keys meanwhile. @param {AbortSignal} signal */
  async run(signal) {
    let deadline = performance.now() + SLICE_MS;
    for (const _ of this.#work()) {
      if (performance.now() < deadline) continue;
      await new Promise((resume) => setTimeout(resume));
      if (signal.aborted) return;
      deadline = performance.now() + SLICE_MS;
    }
  }

  *#work() {
    const { values, moments } = this.replay;
    // A value's children come before it.
    for (let value = 0; value < this.#holds.length; value++) {
      const { terms } = values.shape(value);
      const inChild = values.tables.nodes.row(value).some((child, index) => index > 0 && this.#holds[child]);
      this.#holds[value] = Number(inChild || (terms && this.hasText(terms)) || this.#isOnPath([], value));
      if (value % 256 === 0) yield;
    }
    /** @type {Map<number | null, boolean>} */
    const scopes = new Map();
    for (const moment of moments) {
      const [{ failure, position }, scope] = [moment, this.replay.scopeOf(moment)];
      if (!scopes.has(scope)) scopes.set(scope, this.#isIn(scope));
      if (failure ? this.frameIn(moment) >= 0 || this.hasText({ words: failure.message }) : scopes.get(scope)) {
        this.#isFound[position] = 1;
        this.found.push(moment);
      }
      if (position % 256 === 0) yield;
    }
  }
}
