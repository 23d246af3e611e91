// The probe runs in a context of its own, so no test can stub or spy on the built-ins that it calls.
// These are the few things that it takes from the worker's own context, before any test has run.
import { types } from './node.js'

export * from './node.js'

/**
 * @typedef {object} Host
 * @property {any} global The worker's own global object.
 * @property {NodeJS.Process} process Absent in a browser.
 * @property {() => number} now
 * @property {{ leave(): void, load(): void }} pause Each stops in the debugger, which knows them by name.
 */

/** @type {Host} */
export const host = /** @type {any} */ (globalThis).host

/** Stands for what the runtime lets no script read, as a browser does a promise's value. */
export const HIDDEN = globalThis.Symbol('hidden')

/** The maximum number of members that are shown of one object. */
export const MAX_MEMBERS = 100

export const state = {
  /** The global object that tests see: in a vm pool, not the worker's own. */
  global: host.global,
  /** The milliseconds that debugging has cost so far. */
  cost: 0,
  /** Sends a `Timing` of `engine/timing.rs`, as JSON. Each engine sets it. */
  sendTiming: /** @type {((json: string) => void) | undefined} */ (undefined),
  /** Which snapshots Vitest would write, and so lets pass. */
  updateSnapshot: 'none',
  /** An engine's quicker way to read private fields. */
  privateValues: /** @type {((holder: object, names: string[]) => unknown[] | undefined) | undefined} */ (undefined),
  /** Is told when a test or hook with a time limit starts. What it returns is called at the end. */
  followDeadline: /** @type {((deadline: number) => (hasTimedOut: boolean) => void) | undefined} */ (undefined),
}

/** The built-in that each of the recorder's stand-ins has taken the place of. @type {WeakMap<Function, Function>} */
export const originals = new globalThis.WeakMap()

// A context's globals are slow to look up.
export const { Error, Map, Set, WeakMap, Promise, String, Date, RegExp, Symbol, Uint8Array, Infinity: UNLIMITED } = globalThis
export const { getOwnPropertyDescriptor, getPrototypeOf, ownKeys, apply, defineProperty } = Reflect
export const { stringify } = JSON
export const { isArray } = Array
export const { max, min } = Math

/**
 * An own data property. No getter or trap is run.
 * @param {any} holder @param {PropertyKey} key @returns {any}
 */
export function ownValue(holder, key) {
  return isObject(holder) && !types.isProxy(holder) ? getOwnPropertyDescriptor(holder, key)?.value : undefined
}

/** @param {unknown} value @returns {value is object} */
export function isObject(value) {
  return typeof value === 'function' || (typeof value === 'object' && value !== null)
}

/** JSON for a name. Rust cannot hold a lone surrogate. @param {string} text */
export function quote(text) {
  return stringify(text.toWellFormed())
}

const IS_WINDOWS = host.process?.platform === 'win32'

/** A script's name with forward slashes. On Windows, Vite gives those, and Node backslashes. @param {string} name */
export function posix(name) {
  return IS_WINDOWS ? name.replaceAll('\\', '/') : name
}
