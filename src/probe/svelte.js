// Reads Svelte 5's state as its runtime keeps it, so that nothing subscribes, is computed, or runs the user's code.
import { sourceOf } from './classes.js'
import { HIDDEN, Map, Set, WeakMap, apply, defineProperty, getOwnPropertyDescriptor, getPrototypeOf, isArray, isObject, ownKeys, ownValue, state, types } from './host.js'
import { proxyHandler, proxyTarget, scopesOf } from './internals.js'

/**
 * A value, or the code that would give it.
 * @typedef {object} Reading
 * @property {any} [value]
 * @property {() => any} [get]
 * @property {boolean} [isStale] That code is a derived value's own.
 * @property {() => any} [live] Gives the value as the source's code gets it, within the framework's proxy.
 */

/** A derived value whose function threw holds the error. */
const ERROR_VALUE = 1 << 23
/** The functions that the compiler writes to hand a value on: `return $.get(item).name`, `() => size()`, `() => 'text'`. */
const FORWARDER = /^(?:get\s*[^(]+\(\)\s*\{\s*return |\(\) => )(?:[\w$]+\.get\(([\w$]+)\)|(\d+|true|false|null)|'([^'\\]*)'|([\w$]+)(\(\))?)((?:\.[\w$]+)*)(?:;\s*\})?$/
/** The `get` trap of the props that Testing Library gives a component. */
const PROPS_TRAP = /^get\(\w+, (\w+)\)\s*\{\s*return [\w$]+\.get\(([\w$]+)\)\[\1\];\s*\}$/

/** What the recorder puts into a function. */
// oxlint-disable-next-line no-control-regex
const RECORDER_CALLS = /\v\f\v.*?\f\f\v/gs

/** @type {WeakMap<Function, object[]>} */
const knownScopes = new WeakMap()

/** A variable that a function closes over. @param {Function} fn @param {string} name @param {object[]} scopes @returns {any} */
function variableOf(fn, name, scopes = scopesOf(fn)) {
  return ownValue(scopes.find((scope) => Object.hasOwn(scope, name)), name)
}

/** The same, and quicker, for one that never changes. @param {Function} fn @param {string} name */
function constantOf(fn, name) {
  if (!knownScopes.has(fn)) knownScopes.set(fn, scopesOf(fn))
  return variableOf(fn, name, knownScopes.get(fn))
}

/** @param {unknown} value */
export function isSignal(value) {
  return typeof ownValue(value, 'wv') === 'number' && typeof ownValue(value, 'equals') === 'function' && ownValue(value, 'reactions') !== undefined
}

/** Svelte's mark for no value is a symbol that only its name gives away. @param {unknown} value */
function isUnset(value) {
  return typeof value === 'symbol' && (value.description ?? 'uninitialized') === 'uninitialized'
}

/** Whether a signal's value is what reading it would give. A write version says when each last changed. @param {any} signal */
function isCurrentSignal(signal) {
  if (!ownValue(signal, 'fn')) return true
  if (isUnset(signal.v) || signal.f & ERROR_VALUE) return false
  for (let index = 0; index < (signal.deps?.length ?? 0); index++) {
    const input = signal.deps[index]
    if (!isCurrentSignal(input) || (input.wv > signal.wv && input.wv !== ownValue(signal, 'dv')?.[index])) return false
  }
  return true
}

/** The modules of Svelte's runtime that Vitest has loaded, as of so many modules. */
let loaded = { graph: /** @type {unknown} */ (undefined), size: 0, runtime: /** @type {any} */ (undefined), batch: /** @type {any} */ (undefined) }

/** Svelte's runtime, while it reads other values than the latest: in an effect's teardown, or beside a pending `await`. */
function timeTravellingRuntime() {
  const graph = ownValue(state.global, '__vitest_worker__')?.evaluatedModules?.idToModuleMap
  if (!types.isMap(graph)) return undefined
  if (loaded.graph !== graph || loaded.size !== graph.size) {
    const all = [...apply(Map.prototype.entries, graph, [])]
    const find = (/** @type {string} */ file) => all.find(([id]) => id.includes(`/svelte/src/internal/client/${file}`))?.[1]
    loaded = { graph, size: graph.size, runtime: find('runtime.js'), batch: find('reactivity/batch.js') }
  }
  const runtime = loaded.runtime?.exports
  return runtime?.is_destroying_effect || loaded.batch?.exports?.batch_values ? runtime : undefined
}

/** Anything but a signal is its own value. @param {any} signal @returns {Reading} */
export function readSignal(signal) {
  if (!isSignal(signal)) return { value: signal }
  const [runtime, compute] = [timeTravellingRuntime(), ownValue(signal, 'fn')]
  // What `compute` gives is not kept, so Svelte computes it again when it would have.
  if (compute && (runtime || !isCurrentSignal(signal))) return { get: compute, isStale: true }
  return { value: runtime ? runtime.untrack(() => runtime.get(signal)) : signal.v }
}

/** @param {any} props @param {string} key @returns {Reading} */
export function readProp(props, key) {
  const unread = { get: () => props[key] }
  let holder = props
  if (types.isProxy(props)) {
    const trap = ownValue(proxyHandler(props), 'get')
    const name = typeof trap === 'function' && PROPS_TRAP.exec(sourceOf(trap))?.[2]
    if (name) return readProp(readSignal(constantOf(trap, name)).value, key)
    holder = currentTarget(props)
  }
  if (!isObject(holder)) return unread
  const descriptor = getOwnPropertyDescriptor(holder, key)
  if (!descriptor) return getPrototypeOf(getPrototypeOf(holder) ?? holder) === null && !(key in Object.prototype) ? { value: undefined } : unread
  return descriptor.get ? (readForwarder(descriptor.get) ?? unread) : { value: descriptor.value }
}

/** Works out what such a function would return. @param {Function} fn @returns {Reading | undefined} */
function readForwarder(fn) {
  const [whole, signal, literal, text, name, call, path] = FORWARDER.exec(sourceOf(fn).replace(RECORDER_CALLS, '')) ?? []
  if (whole === undefined) return undefined
  /** @type {Reading} */
  let found = { value: literal ? JSON.parse(literal) : text }
  if (signal) {
    if (!isSignal(constantOf(fn, signal))) return undefined
    found = readSignal(constantOf(fn, signal))
  } else if (name) {
    const scopes = scopesOf(fn)
    if (!scopes.some((scope) => Object.hasOwn(scope, name))) return undefined
    found = call ? readAccessor(variableOf(fn, name, scopes)) : { value: variableOf(fn, name, scopes) }
  }
  for (const key of path.split('.').slice(1)) if (!found.get) found = readProp(found.value, key)
  return !path || !found.get ? found : undefined
}

/** A function that stands for a value: a prop with a default, a name of a pattern, or a snippet's parameter. @param {any} accessor @returns {Reading} */
export function readAccessor(accessor) {
  if (typeof accessor !== 'function') return { value: accessor }
  const text = sourceOf(accessor)
  if (text === '() => {}') return { value: undefined }
  const isProp = /\bprops\[key\]|\bmutation\b/.test(text) && typeof constantOf(accessor, 'get_fallback') === 'function'
  return (isProp ? readDeclaredProp(accessor, text) : readForwarder(accessor)) ?? { get: accessor }
}

/** Follows `prop` in Svelte's `reactivity/props.js`. @param {Function} accessor @param {string} text @returns {Reading | undefined} */
function readDeclaredProp(accessor, text) {
  const [props, key, runes, lazy, assignable] = ['props', 'key', 'runes', 'lazy', 'd'].map((name) => constantOf(accessor, name))
  const isAssignable = /\bget\)?\(d\)/.test(text)
  if (isAssignable) {
    if (!isSignal(assignable) || timeTravellingRuntime()) return undefined
    if (isCurrentSignal(assignable)) return readSignal(assignable)
  } else if (!/\bgetter\(\)|\bprops\[key\]/.test(text) || text.includes('current_value')) return undefined
  const given = readProp(props, key)
  if (given.get) return undefined
  if (given.value !== undefined) return given
  if (runes && !lazy && !isAssignable) return { value: constantOf(accessor, 'fallback') }
  const scopes = scopesOf(accessor)
  const [signal, isDirty, kept] = ['fallback_signal', 'fallback_dirty', 'fallback_value'].map((name) => variableOf(accessor, name, scopes))
  if (signal) return readSignal(signal)
  if (!runes || !isDirty) return { value: kept }
  return lazy ? undefined : { value: constantOf(accessor, 'fallback') }
}

/** `$name`, which has a value only once the component has subscribed. @param {unknown} stores @param {string | null} name @returns {Reading | undefined} */
export function readStore(stores, name) {
  const entry = name === null ? undefined : ownValue(stores, name)
  // Svelte marks them with a symbol once the component is gone, and then reads each store anew.
  const isLive = entry?.store && ownKeys(/** @type {object} */ (stores)).every((key) => typeof key === 'string')
  return isLive ? readSignal(entry.source) : undefined
}

/** @type {WeakMap<object, { copy: any, fill(copy: any): void } | typeof HIDDEN | null>} */
const mirrors = new WeakMap()

/**
 * The object that one of Svelte's proxies acts as, or `undefined` for any other proxy. `$state` never writes to its target.
 * It is the same object each time, so a recording can follow it. It is `HIDDEN` where no closure can be read.
 * @param {object} proxy @returns {any}
 */
export function currentTarget(proxy) {
  if (!mirrors.has(proxy)) mirrors.set(proxy, mirrorOf(proxy))
  const mirror = mirrors.get(proxy)
  if (!isObject(mirror)) return mirror ?? undefined
  for (const key of ownKeys(mirror.copy)) Reflect.deleteProperty(mirror.copy, key)
  mirror.fill(mirror.copy)
  return mirror.copy
}

/** @param {object} proxy */
function mirrorOf(proxy) {
  const trap = ownValue(proxyHandler(proxy), 'get')
  const text = typeof trap === 'function' ? sourceOf(trap) : ''
  if (text.includes('STATE_SYMBOL') && text.includes('UNINITIALIZED')) {
    const [sources, initial] = [constantOf(trap, 'sources'), constantOf(trap, 'value')]
    if (!types.isMap(sources) || !isObject(initial)) return HIDDEN
    return { copy: isArray(initial) ? [] : {}, fill: (/** @type {any} */ copy) => fillState(copy, initial, sources) }
  }
  const [props, excluded] = ['props', 'exclude'].map((key) => ownValue(proxyTarget(proxy), key))
  if (!text.includes('target.exclude') || !isObject(props) || !isObject(excluded)) return null
  const hidden = new Set(types.isSet(excluded) ? apply(Set.prototype.values, excluded, []) : Array.from(/** @type {any} */ (excluded)))
  if (types.isProxy(props) && !isObject(currentTarget(props))) return null
  return { copy: {}, fill: (/** @type {any} */ copy) => fillRest(copy, props, hidden) }
}

/** @param {object} copy @param {PropertyKey} key @param {Reading | PropertyDescriptor} reading */
function setCopied(copy, key, { get, value }) {
  defineProperty(copy, key, get ? { get, enumerable: true, configurable: true } : { value, writable: true, enumerable: true, configurable: true })
}

/** @param {any} copy @param {object} initial @param {Map<any, unknown>} sources Those of the properties that have been used. */
function fillState(copy, initial, sources) {
  const isLength = (/** @type {PropertyKey} */ key) => key === 'length' && isArray(copy)
  for (const key of ownKeys(initial)) if (!isLength(key)) setCopied(copy, key, getOwnPropertyDescriptor(initial, key) ?? {})
  for (const [key, source] of apply(Map.prototype.entries, sources, [])) {
    const reading = readSignal(source)
    if (isUnset(reading.value)) Reflect.deleteProperty(copy, key)
    else if (!isLength(key)) setCopied(copy, key, reading)
  }
  if (isArray(copy)) copy.length = readSignal(apply(Map.prototype.get, sources, ['length'])).value
}

/** @param {object} copy @param {object} props @param {Set<unknown>} hidden */
function fillRest(copy, props, hidden) {
  for (const key of ownKeys(types.isProxy(props) ? currentTarget(props) : props)) {
    if (typeof key === 'string' && !hidden.has(key)) setCopied(copy, key, readProp(props, key))
  }
}
