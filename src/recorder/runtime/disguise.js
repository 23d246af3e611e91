// Takes what was put into a script out again, wherever a test could see it: in a function's text, a stack and an error message.
import { WeakMap, apply, defineProperty, getOwnPropertyDescriptor, getPrototypeOf, isArray, max, originals, ownKeys } from '../../probe/host.js'
import { restoreAssertionMessage } from './assertion-messages.js'
import { restoreError } from './error-messages.js'
import { offsetBefore, positionAt, removeInsertions, scriptAt, scriptNamed } from './scripts.js'
import { asSites, isFormatterLookup } from './stacks.js'

/** @import { Script } from './scripts.js' */

/** @param {any} global */
export function disguise(global) {
  disguiseTexts(global.Function.prototype)
  disguiseStacks(global.Error)
}

/** @param {Function} prototype */
function disguiseTexts(prototype) {
  const { toString } = prototype
  /** @type {Function} */
  const value = new Proxy(toString, {
    apply: (_, fn) => removeInsertions(apply(toString, fn === value ? toString : (originals.get(fn) ?? fn), [])),
  })
  defineProperty(prototype, 'toString', { value })
}

/**
 * Makes `prepareStackTrace` an accessor that gives the runtime a wrapper, which corrects the call sites and the message.
 * Any other reader gets the value that was assigned.
 * @param {any} errorClass
 */
function disguiseStacks(errorClass) {
  const { enumerable = false, value: initial } = getOwnPropertyDescriptor(errorClass, 'prepareStackTrace') ?? {}
  let assigned = initial
  /** Maps a formatter to its wrapper. @type {WeakMap<object, Function>} */
  const wrappers = new WeakMap([[asSites, asSites]])

  /** @param {Function} formatter */
  function wrapFormatter(formatter) {
    const wrapper = new Proxy(formatter, {
      apply(_, receiver, args) {
        correct(args[1])
        restoreError(args[0])
        restoreAssertionMessage(args[0], corrections.get(args[1]?.[0])?.site)
        return apply(formatter, receiver, args)
      },
    })
    wrappers.set(formatter, wrapper).set(wrapper, wrapper)
    return wrapper
  }

  /** @returns {unknown} */
  function get() {
    if (!isFormatterLookup(get)) return assigned
    // Node's initial formatter does what Node does without one.
    const formatter = typeof assigned === 'function' ? assigned : initial
    return formatter ? (wrappers.get(formatter) ?? wrapFormatter(formatter)) : assigned
  }

  /** @this {object} @param {unknown} value */
  function set(value) {
    if (this === errorClass) assigned = value
    else defineProperty(this, 'prepareStackTrace', { value, writable: true, enumerable: true, configurable: true })
  }

  defineProperty(errorClass, 'prepareStackTrace', { get, set, enumerable, configurable: true })
}

/** @typedef {{ site: any, position: number, column: number, origin: string | undefined }} Correction */

/** Each site that has been corrected, with V8's own. @type {WeakMap<object, Correction>} */
const corrections = new WeakMap()
/** @type {object | undefined} */
let correctedPrototype

/** @param {NodeJS.CallSite[]} sites */
function correct(sites) {
  if (!isArray(sites)) return
  let kept = 0
  for (let index = 0; index < sites.length; index++) {
    const site = sites[index]
    const isRaw = !corrections.has(site) && typeof site?.getPosition === 'function'
    if (!isRaw || !site.getScriptNameOrSourceURL()?.startsWith('vitrace:')) sites[kept++] = isRaw ? corrected(site) : site
  }
  sites.length = kept
}

/** @param {NodeJS.CallSite} site @returns {NodeJS.CallSite} */
export function corrected(site) {
  const script = scriptAt(site)
  if (!script?.ends.length && !site.isEval()) return site
  const [position, column] = [site.getPosition(), site.getColumnNumber() ?? 1]
  const made = Object.create((correctedPrototype ??= prototypeLike(site)))
  corrections.set(made, {
    site,
    position: script ? offsetBefore(script, position) : position,
    column: script ? columnBefore(script, position, column, site.getLineNumber() === 1) : column,
    origin: site.getEvalOrigin()?.replace(/\(((?:file:|[A-Za-z]:)?[/\\].*):(\d+):(\d+)(?=\)+$)/, correctedOrigin),
  })
  return made
}

/** @param {Script} script @param {number} position @param {number} column @param {boolean} isFirstLine */
function columnBefore(script, position, column, isFirstLine) {
  // The first line's columns start after the module's wrapper, in which there may be insertions too.
  const lineStart = isFirstLine ? 0 : max(0, position - column + 1)
  return column - (position - offsetBefore(script, position)) + (lineStart - offsetBefore(script, lineStart))
}

/** The place at which `eval` was called. @param {string} whole @param {string} name @param {string} line @param {string} column */
function correctedOrigin(whole, name, line, column) {
  return scriptNamed(name) ? `(${correctedPlace(name, line, column)}` : whole
}

/** `name:line:column`, as it would be without insertions. @param {string} name @param {string} line @param {string} column */
export function correctedPlace(name, line, column) {
  const script = scriptNamed(name)
  return `${name}:${line}:${script ? columnBefore(script, positionAt(script, +line, +column), +column, false) : column}`
}

/** @param {NodeJS.CallSite} example */
function prototypeLike(example) {
  const of = (/** @type {object} */ made) => /** @type {Correction} */ (corrections.get(made))
  /** @type {Record<PropertyKey, unknown>} */
  const prototype = {}
  for (const key of ownKeys(/** @type {object} */ (getPrototypeOf(example)))) {
    prototype[key] = function () {
      return of(this).site[key]()
    }
  }
  return Object.assign(prototype, {
    constructor: example.constructor,
    getPosition() {
      return of(this).position
    },
    getColumnNumber() {
      return of(this).column
    },
    getEvalOrigin() {
      return of(this).origin
    },
    toString() {
      const { site, column, origin } = of(this)
      return origin ? `${site}`.replace(site.getEvalOrigin(), () => origin) : `${site}`.replace(/:\d+(\)?)$/, `:${column}$1`)
    },
  })
}
