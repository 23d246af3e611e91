// The replay, as `src/viewer` wrote it into the page. Rust has decided every move, change and wording in it.
import { partitionPoint } from "./dom.js";
import { loadAll, Table } from "./tables.js";
import { Values } from "./values.js";
/** @import { Value } from "./values.js" */

/**
 * @typedef {{file: string, line: number, column?: number}} Place
 * @typedef {Place & {function: string, async?: boolean}} Site
 * @typedef {[call: number, position: number]} Anchor Where the origins of a frame's values are.
 * @typedef {Site & {moment: Moment, scope: number | null, call?: number | null, note?: string | null, asOf?: number,
 *   anchor?: Anchor | null}} Frame Its moment is another than the one shown if it is a frame of a failure's cause.
 * @typedef {{test: string | null, taskPath: string, testFile: string, project: string, attempt?: number | null}} Owner
 * @typedef {Place & {function: string, step: number, reason: string, expression: string}} Suspect
 * @typedef {Owner & {message: string, frames: Place[], note?: string, cause?: Failure, suspects: Suspect[],
 *   assertion?: {part: string}}} Failure
 * @typedef {{message: string, diff?: string, file?: string, line?: number}} TestError
 * @typedef {{id?: string, name: string, file: string, project: string, state: string, durationMs: number, errors?: TestError[],
 *   output?: string, outputCut?: boolean}} Test
 * @typedef {Place & {at: string, kind: string, status: string, hits: number, recorded: number, hitsCapped?: boolean,
 *   last?: boolean, if?: string, message?: string, partial?: boolean}} Stop
 * @typedef {"thrown" | "returned" | "asserted" | "watch" | "variable"} Role
 * @typedef {{role: Role, name: string, value: Value}} Binding
 * @typedef {[path: string, before: Value | null, after: Value | null]} Change
 * @typedef {{position: number, index: number, level: number, stack: number | null, anchors: (Anchor | null)[]}} Thrown
 *   Which failure a moment is, and how far down its causes.
 * @typedef {[distances: number[], scope: number | null, stack: number | null, earlier: (number | null)[],
 *   changes: Change[], rarities: {hit?: number, note?: string, isStackCut?: boolean}]} MomentRow
 *
 * @typedef {object} Index
 * @property {string} replay Its file's name.
 * @property {string} started
 * @property {boolean} complete
 * @property {boolean} isRecording
 * @property {{files: string[], vitestRoot: string, vitestRootReason: string, vitestVersion: string}[]} plans
 * @property {Stop[]} stops
 * @property {Test[]} tests
 * @property {{atMs: number, kind: string, message: string}[]} events
 * @property {Failure[]} failures
 * @property {[name: string, preview: string][][][]} suspectValues
 * @property {[file: string, lines: string[]][]} sources
 * @property {Record<"kinds" | "sites" | "stops" | "owners" | "steps" | "calls", number[]> & {ownerList: Owner[],
 *   callList: {numbers: (number | null)[], parents: number[], thrown: Record<number, Value | undefined>},
 *   failureList: Thrown[]}} columns
 * @property {number} firstShown
 * @property {number} stepCount
 *
 * @typedef {object} Group The moments of one test, or of a test file outside any known test.
 * @property {Owner} owner
 * @property {Test[]} results Several if tests share a name in a replay without test ids.
 * @property {Moment | undefined} first
 * @property {Moment[]} failures
 * @property {number} steps
 *
 * @typedef {object} Moment
 * @property {number} position Its index among all moments.
 * @property {typeof KINDS[number]} kind
 * @property {number} step In a recording, a return or throw has that of its call's latest step.
 * @property {Site} site
 * @property {Group} group
 * @property {Call | undefined} call
 * @property {Failure} [failure]
 * @property {Thrown} [thrown]
 *
 * @typedef {object} Call
 * @property {number} index
 * @property {Call | undefined} parent The call that made or scheduled it.
 * @property {number} depth
 * @property {Moment} first
 * @property {Moment} last
 */

const KINDS = /** @type {const} */ (["step", "return", "throw", "failure"]);
/** In the order of a moment's distances. */
const NEIGHBOURS = /** @type {const} */ (["over", "backOver", "out", "backOut", "predecessor", "successor", "caller"]);

/** A failure and its causes. @param {Failure | undefined} failure @returns {Failure[]} */
export function chainOf(failure) {
  return failure ? [failure, ...chainOf(failure.cause)] : [];
}

/** @param {Moment} moment */
export function isThrow({ kind }) {
  return kind === "throw" || kind === "failure";
}

/** @param {Stop} stop */
export function isMissed({ status, kind, partial }) {
  return (status !== "hit" && kind !== "throw") || Boolean(partial);
}

/** @param {Group} group */
export function stateOf({ results }) {
  return results.find((result) => result.state === "failed")?.state ?? results[0]?.state ?? "unknown";
}

function replayTables() {
  return {
    /** @type {Table<Index>} */
    index: new Table("index"),
    /** @type {Table<MomentRow>} */
    moments: new Table("moments"),
    /** @type {Table<Site>} */
    sites: new Table("sites"),
    /** @type {Table<[Role, string][]>} */
    labels: new Table("labels"),
    /** Labels, and then a value for each, or else the rows of blocks of those values. @type {Table<number[]>} */
    scopes: new Table("scopes"),
    /** @type {Table<[site: number, scope: number | null, below: number | null, call: number | null, note: string | null]>} */
    stacks: new Table("stacks"),
    /** @type {Table<[string, Value][]>} */
    arguments: new Table("arguments"),
  };
}

export class Replay {
  /** @type {Map<string, Group>} */
  groups = new Map();
  /** @type {Moment[]} */
  moments = [];
  /** The moments that a step's number names. @type {Moment[]} */
  steps = [];
  /** Without their causes, in the order of their numbers. @type {Moment[]} */
  failures = [];
  /** @type {Call[]} */
  calls = [];
  /** Each failure with those of its causes that have frames, outermost first. @type {Map<number | undefined, Moment[]>} */
  #throws;
  #tables;

  static async open() {
    const [tables, values] = [replayTables(), new Values()];
    await loadAll({ ...tables, ...values.tables });
    return new Replay(tables, values);
  }

  /** @param {ReturnType<typeof replayTables>} tables @param {Values} values */
  constructor(tables, values) {
    this.#tables = tables;
    this.values = values;
    this.index = tables.index.row(0);
    this.sources = new Map(this.index.sources);
    const { tests, columns, failures } = this.index;
    for (const test of tests) {
      const taskPath = test.id?.slice(test.id.indexOf("_") + 1) ?? "";
      this.#group({ test: test.name, taskPath, testFile: test.file, project: test.project }).results.push(test);
    }
    this.#readMoments();
    const thrown = columns.failureList
      .toSorted((a, b) => a.index - b.index || a.level - b.level)
      .map((row) => {
        const failure = chainOf(failures[row.index])[row.level];
        return Object.assign(this.moments[row.position], { failure, thrown: row });
      });
    this.#throws = Map.groupBy(thrown, (moment) => moment.thrown.index);
    this.failures = thrown.filter((moment) => moment.thrown.level === 0);
    for (const failure of this.failures) failure.group.failures.push(failure);
  }

  #readMoments() {
    const { columns, isRecording } = this.index;
    const groups = columns.ownerList.map((owner) => this.#group(owner));
    const sites = Array.from({ length: this.#tables.sites.size }, (_, site) => this.#tables.sites.row(site));
    for (let position = 0, step = 0, index = 0; position < columns.kinds.length; position++) {
      step += columns.steps[position];
      index += columns.calls[position];
      const [kind, group] = [KINDS[columns.kinds[position]], groups[columns.owners[position]]];
      /** @type {Moment} */
      const moment = { position, kind, step, site: sites[columns.sites[position]], group, call: undefined };
      if (index === this.calls.length) {
        const parent = this.calls[index - columns.callList.parents[index]];
        this.calls.push({ index, parent, depth: parent ? parent.depth + 1 : 0, first: moment, last: moment });
      }
      if (index >= 0) (moment.call = this.calls[index]).last = moment;
      if (isRecording ? kind === "step" : kind !== "failure") {
        this.steps.push(moment);
        group.steps++;
      }
      group.first ??= moment;
      this.moments.push(moment);
    }
  }

  /** @param {Owner} owner */
  #group(owner) {
    const key = JSON.stringify([owner.test, owner.taskPath, owner.testFile, owner.project]);
    const group = this.groups.get(key) ?? { owner, results: [], first: undefined, failures: [], steps: 0 };
    this.groups.set(key, group);
    return group;
  }

  /** The step of that number, or else the first that was kept after it. @param {number} number */
  stepFrom(number) {
    return this.steps.at(partitionPoint(this.steps.length, (at) => this.steps[at].step < number));
  }

  /** @param {number} number */
  step(number) {
    const found = this.stepFrom(number);
    return found?.step === number ? found : undefined;
  }

  /** @param {Moment} moment @param {typeof NEIGHBOURS[number]} which */
  neighbour({ position }, which) {
    const distance = this.#tables.moments.row(position)[0][NEIGHBOURS.indexOf(which)];
    return distance ? this.moments[position + distance] : undefined;
  }

  /** What differs from its predecessor. @param {Moment} moment */
  changesAt({ position }) {
    return this.#tables.moments.row(position)[4];
  }

  /** @param {Moment} moment */
  detailsOf({ position }) {
    const { stops, columns } = this.index;
    const [stop, owner] = [stops.at(columns.stops[position]), columns.ownerList[columns.owners[position]]];
    return { ...this.#tables.moments.row(position)[5], stop, attempt: owner.attempt ?? 1 };
  }

  /** @param {Call | undefined} call */
  numberOf(call) {
    return call && this.index.columns.callList.numbers[call.index];
  }

  /** @param {Call} call */
  argumentsOf({ index }) {
    return this.#tables.arguments.row(index);
  }

  /** A moment of a failure, and those of its causes. @param {Moment} moment */
  throwsOf({ thrown }) {
    return this.#throws.get(thrown?.index)?.filter((other) => (other.thrown?.level ?? 0) >= (thrown?.level ?? 0)) ?? [];
  }

  /** A moment's stack, or the frames of a failure and then of its causes. @param {Moment} moment @returns {Frame[]} */
  framesOf(moment) {
    if (moment.thrown) {
      return this.throwsOf(moment).flatMap((one) => {
        const frames = this.#stack(one, one.thrown?.stack ?? null);
        return frames.map((frame, index) => ({ ...frame, anchor: one.thrown?.anchors[index] }));
      });
    }
    const [, scope, below, earlier, , { note }] = this.#tables.moments.row(moment.position);
    const own = { ...moment.site, moment, scope, note, call: this.numberOf(moment.call) };
    return [own, ...this.#stack(moment, below)].map((/** @type {Frame} */ frame, index) => {
      const asOf = earlier[index - 1] ?? undefined;
      const seen = asOf === undefined ? moment : this.step(asOf);
      return { ...frame, asOf, anchor: frame.call && seen ? [frame.call, seen.position] : null };
    });
  }

  /** @param {Moment} moment @param {number | null} row @returns {Frame[]} */
  #stack(moment, row) {
    const frames = [];
    while (row !== null) {
      const [site, scope, below, call, note] = this.#tables.stacks.row(row);
      frames.push({ ...this.#tables.sites.row(site), moment, scope, call, note });
      row = below;
    }
    return frames;
  }

  /** The scope of a moment's own frame. @param {Moment} moment */
  scopeOf({ position }) {
    return this.#tables.moments.row(position)[1];
  }

  /** @param {number | null | undefined} scope @returns {Binding[]} */
  bindingsIn(scope) {
    if (typeof scope !== "number") return [];
    const [labelRow, ...items] = this.#tables.scopes.row(scope);
    const labels = this.#tables.labels.row(labelRow);
    const values = items.length < labels.length ? items.flatMap((block) => this.#tables.scopes.row(block)) : items;
    return labels.map(([role, name], index) => ({ role, name, value: values[index] }));
  }

  /** The latest moment of an outer frame's own call. @param {Frame} frame */
  latestOf({ moment, call }) {
    let caller = this.neighbour(moment, "caller");
    while (caller && this.numberOf(caller.call) !== call) caller = this.neighbour(caller, "caller");
    return call ? caller : undefined;
  }
}
