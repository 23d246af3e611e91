// The latest recorded version of each object, and its comparison with the object. A snapshot keeps no object alive.
import { functionShape, shapeOf } from '../../probe/classes.js'
import { MAX_MEMBERS, Map, Set, Symbol, WeakMap, apply, getOwnPropertyDescriptor, getPrototypeOf, host, isArray, isObject, min, ownKeys, ownValue, quote, types } from '../../probe/host.js'
import { nonIndexKeys, promiseState, proxyTarget } from '../../probe/internals.js'
import { currentTarget, isSignal, readSignal } from '../../probe/svelte.js'
import { MAX_STRING, callsOf, environments, hasHiddenState, isBuiltIn } from '../../probe/values.js'
import { ABSENT, GETTER } from './markers.js'
import { shareHiddenClass } from './natives.js'
import { readersOf } from './privates.js'
import { findReferenceInstance } from './unmodified.js'

/** @import { Shape } from '../../probe/classes.js' */

const { getOwnPropertyNames, getOwnPropertySymbols, hasOwn, is } = Object
const { __lookupGetter__: lookupGetter, propertyIsEnumerable } = /** @type {any} */ (Object.prototype)
const [mapSize, setSize] = [Map, Set].map(({ prototype }) => /** @type {Function} */ (getOwnPropertyDescriptor(prototype, 'size')?.get))
const [mapEntries, setValues] = [Map.prototype.entries, Set.prototype.values]

/** The kinds that are compared member by member, in the order of `wire.rs`. */
export const [OBJECT, FUNCTION, PROXY, PROMISE, ARRAY, SET, MAP] = [0, 1, 2, 3, 4, 5, 6]
/** An `OTHER` object or a DOM `NODE` is compared by its JSON. A `MODULE` has no members. */
export const [OTHER, NODE, MODULE] = [7, 8, 9]
export const NO_LENGTH = -1

export const heap = {
  /** Index of the current chunk. A chunk is read on its own, so it repeats the versions that it needs. */
  chunk: 0,
  /** Is incremented whenever code of the test may have run. */
  generation: 0,
  /** Cost of all comparisons so far. One unit is about one property. */
  work: 0,
}

/** Is shared by all versions that have never had a member. @type {unknown[]} */
const NO_MEMBERS = []

/** One level of an object, in the terms of `facts::Detail`. */
export class Version {
  /** Index of the chunk that has this version, or -1 once it has changed. */
  chunk = -1
  /** The JSON that follows the type, such as the class. */
  label = ''
  length = NO_LENGTH
  isTruncated = false
  /** The key and value of each field, then from `itemStart` the items. An object is its snapshot. @type {unknown[]} */
  members = NO_MEMBERS
  itemStart = 0
  /** The fields above reveal a change, but only `values.js` can serialize the object. */
  needsJson = false
}

let snapshotCount = 0

export class Snapshot {
  id = ++snapshotCount
  /** The reference instance whose hidden class it had at the latest comparison. @type {object | undefined} */
  referenceInstance
  /** When its members were last inspected, and to what depth. */
  generation = -1
  depth = 0
  summaryGeneration = -1
  /** The label of an object whose members are never recorded. @type {string | undefined} */
  opaqueLabel
  /** @type {Version | undefined} */
  full
  /** The version that is shown where no member is. @type {Version | undefined} */
  summary

  /** @param {object} object */
  constructor(object) {
    this.kind = classifyObject(object)
    /** It is compared as a plain object, since only its fields can change, but has another type. */
    this.needsJson = this.kind === OTHER && types.isRegExp(object)
    if (this.needsJson) this.kind = OBJECT
    // A module can have hundreds of members, in every frame. Those that code reads are recorded as variables.
    if (this.kind === MODULE) this.opaqueLabel = ',"class":"Module"'
  }
}

/** @type {WeakMap<object, Snapshot>} */
const snapshots = new WeakMap()

/** @param {object} object */
export function getSnapshot(object) {
  let snapshot = snapshots.get(object)
  if (snapshot === undefined) snapshots.set(object, (snapshot = new Snapshot(object)))
  return snapshot
}

/**
 * Omits the members of `vi` and of the functions that Vitest exports, which would cost more than all else in a small test.
 * @param {object} global The global object of the tests.
 */
export function omitVitestMembers(global) {
  const exports = ownValue(global, '__vitest_index__')
  for (const key of isObject(exports) ? ownKeys(exports) : []) {
    const value = ownValue(exports, key)
    const snapshot = isObject(value) ? getSnapshot(value) : undefined
    if (snapshot === undefined || snapshot.full || snapshot.summary) continue
    // With no members, only the name of its type tells `Value::is_code` that `vi` is no data.
    if (snapshot.kind === OBJECT && key === 'vi') snapshot.opaqueLabel = ',"class":"VitestUtils"'
    if (snapshot.kind === FUNCTION && !findReferenceInstance(value)) snapshot.opaqueLabel = `,"name":${quote(getFunctionName(value))}`
  }
}

/** @param {object} value */
function classifyObject(value) {
  if (environments.has(value) || value === host.global) return OTHER
  if (types.isProxy(value)) return PROXY
  if (typeof value === 'function') return FUNCTION
  if (isArray(value)) return ARRAY
  const prototype = getPrototypeOf(value)
  const shape = shapeOf(prototype)
  if (shape.name === 'Object') return OBJECT
  if (prototype === null && ownValue(value, Symbol.toStringTag) === 'Module') return MODULE
  if (shape.name === 'AsyncContextFrame') return OTHER
  if (types.isPromise(value)) return PROMISE
  if (types.isMap(value)) return MAP
  if (types.isSet(value)) return SET
  return isBuiltIn(value, shape) ? OTHER : shape.isNode ? NODE : OBJECT
}

/** A stack of the objects that have yet to be inspected, each followed by its snapshot. */
export const pending = { items: /** @type {any[]} */ ([]), count: 0 }

/** Returns the snapshot of `object`. @param {object} object */
export function pushPending(object) {
  const snapshot = getSnapshot(object)
  pending.items[pending.count] = object
  pending.items[pending.count + 1] = snapshot
  pending.count += 2
  return snapshot
}

/** @param {number} count */
export function truncatePending(count) {
  const { items } = pending
  for (let index = count; index < pending.count; index += 2) items[index] = undefined
  pending.count = count
}

/** Updates one of `version.members`, and returns the next index. @param {Version} version @param {number} index @param {unknown} value */
function updateMember(version, index, value) {
  const member = typeof value === 'function' || (typeof value === 'object' && value !== null) ? pushPending(value) : value
  const { members } = version
  if (index === members.length || !is(members[index], member)) {
    version.chunk = -1
    if (members === NO_MEMBERS) version.members = [member]
    else members[index] = member
  }
  return index + 1
}

/** @param {Version} version @param {string} label @param {number} length @param {boolean} isTruncated @param {boolean} needsJson */
export function updateHeader(version, label, length, isTruncated, needsJson) {
  if (version.label === label && version.length === length && version.isTruncated === isTruncated && version.needsJson === needsJson) return
  version.chunk = -1
  version.label = label
  version.length = length
  version.isTruncated = isTruncated
  version.needsJson = needsJson
}

/** Returns whether a function or array has no property of its own but the standard ones. @param {object} value @param {Snapshot} snapshot */
function isUnmodified(value, snapshot) {
  if (snapshot.referenceInstance !== undefined && shareHiddenClass(value, snapshot.referenceInstance)) return true
  // A function that had properties keeps them.
  if (snapshot.kind === FUNCTION && (snapshot.full?.needsJson || snapshot.summary?.needsJson)) return false
  return (snapshot.referenceInstance = findReferenceInstance(value)) !== undefined
}

/**
 * Updates `version` from `value`, and adds the objects in it to `pending`, in the order of its JSON.
 * @param {any} value @param {Snapshot} snapshot @param {Version} version
 */
export function compareMembers(value, snapshot, version) {
  const { kind } = snapshot
  let count = 0
  if (kind === OBJECT) count = comparePlainObject(value, version)
  else if (kind === FUNCTION) count = compareFunction(value, snapshot, version)
  else if (kind === PROXY) count = updateMember(version, updateMember(version, 0, 'target'), currentTarget(value) ?? proxyTarget(value))
  else if (kind === PROMISE) count = comparePromise(value, version)
  else count = compareCollection(value, snapshot, version)
  if (kind < ARRAY) version.itemStart = count
  if (version.members.length !== count) {
    version.chunk = -1
    version.members.length = count
  }
  heap.work += 5 + (count >> 1)
}

/** Returns the own keys of `value`. V8 caches the names of an ordinary object. @param {object} value @param {Shape} shape @returns {(string | symbol)[]} */
function listKeys(value, { name, privates }) {
  if (privates.length > 0 || name === '') return ownKeys(value)
  const names = getOwnPropertyNames(value)
  const symbols = getOwnPropertySymbols(value)
  return symbols.length === 0 ? names : [...names, ...symbols]
}

/** @param {object} value @param {Version} version */
function comparePlainObject(value, version) {
  const shape = shapeOf(getPrototypeOf(value))
  const keys = listKeys(value, shape)
  const privateEnd = comparePrivateFields(value, shape, version)
  const end = compareFields(value, keys, version, privateEnd)
  const isLong = keys.length > MAX_MEMBERS
  const length = isLong ? keys.length + shape.privates.length : NO_LENGTH
  updateHeader(version, shape.label, length, isLong || hasHiddenState(value, shape, keys), privateEnd < 2 * shape.privates.length)
  return end
}

/** @param {object} value @param {Shape} shape @param {Version} version */
function comparePrivateFields(value, { privates }, version) {
  if (privates.length === 0) return 0
  const readers = readersOf(value, privates)
  let next = 0
  for (let index = 0; index < readers.length; index++) {
    const field = readers[index](value, ABSENT)
    if (field !== ABSENT) next = updateMember(version, updateMember(version, next, privates[index]), typeof field === 'object' && isSignal(field) ? unwrapSignal(field) : field)
  }
  return next
}

/** @param {unknown} signal */
function unwrapSignal(signal) {
  const { get, value } = readSignal(signal)
  return get ? GETTER : value
}

/** @param {object} value @param {PropertyKey[]} keys @param {Version} version @param {number} next */
function compareFields(value, keys, version, next) {
  if (keys.length > MAX_MEMBERS) heap.work += 2 * keys.length
  for (let index = 0, count = min(keys.length, MAX_MEMBERS); index < count; index++) {
    const key = keys[index]
    next = updateMember(version, updateMember(version, next, key), readField(value, key))
  }
  return next
}

/** @param {object} value @param {PropertyKey} key */
function readField(value, key) {
  // Reading a stack for the first time formats it, which runs code.
  if (key === 'stack' && !apply(propertyIsEnumerable, value, [key])) return GETTER
  const descriptor = /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(value, key))
  return descriptor.get ? GETTER : descriptor.value
}

/** @param {Function} fn */
function getFunctionName(fn) {
  const name = getOwnPropertyDescriptor(fn, 'name')?.value
  return typeof name === 'string' ? name : ''
}

/** Maps a function's name to its label. Most functions are closures that are created many times. @type {Map<string, string>} */
const functionLabels = new Map()
const MAX_FUNCTION_LABELS = 4096

/** An unmodified function cannot have been renamed. @param {Function} fn @param {Version} version */
function updateUnmodifiedFunction(fn, version) {
  if (version.label !== '' && !version.needsJson) return
  const name = getFunctionName(fn)
  let label = functionLabels.get(name)
  if (label === undefined) {
    if (functionLabels.size === MAX_FUNCTION_LABELS) functionLabels.clear()
    functionLabels.set(name, (label = `,"name":${quote(name)}`))
  }
  updateHeader(version, label, NO_LENGTH, false, name.length > MAX_STRING)
}

/** @param {Function} fn @param {Snapshot} snapshot @param {Version} version */
function compareFunction(fn, snapshot, version) {
  if (isUnmodified(fn, snapshot)) {
    updateUnmodifiedFunction(fn, version)
    return 0
  }
  const keys = ownKeys(fn)
  let next = comparePrivateFields(fn, functionShape(fn), version)
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index]
    const isStandard = key === 'prototype' || key === 'length' || key === 'name' || key === 'arguments' || key === 'caller'
    if (!isStandard) next = updateMember(version, updateMember(version, next, key), readField(fn, key))
  }
  heap.work += 10
  updateHeader(version, getFunctionName(fn), callsOf(fn) ?? NO_LENGTH, false, true)
  return next
}

/** @type {Record<string, string>} */
const PROMISE_LABELS = Object.fromEntries(['pending', 'fulfilled', 'rejected', 'unknown'].map((text) => [text, `,"text":"${text}"`]))

/** @param {object} promise @param {Version} version */
function comparePromise(promise, version) {
  const [text, result] = promiseState(promise)
  const shape = shapeOf(getPrototypeOf(promise))
  const keys = listKeys(promise, shape)
  let next = comparePrivateFields(promise, shape, version)
  if (text !== 'pending') next = updateMember(version, updateMember(version, next, 'value'), result)
  updateHeader(version, PROMISE_LABELS[text], NO_LENGTH, false, keys.length + shape.privates.length > 0)
  return compareFields(promise, keys, version, next)
}

/** @param {any} value @param {number} kind @returns {number} */
function getCollectionSize(value, kind) {
  return kind === ARRAY ? value.length : apply(kind === MAP ? mapSize : setSize, value, [])
}

/** The class of a plain array, set or map is implied. @param {Shape} shape @param {number} kind */
function getCollectionLabel({ name, label }, kind) {
  return name === (kind === ARRAY ? 'Array' : kind === SET ? 'Set' : 'Map') ? '' : label
}

/** @param {any} value @param {Shape} shape @param {number} kind @returns {(string | symbol)[]} */
function listNamedKeys(value, shape, kind) {
  return kind === ARRAY ? nonIndexKeys(value).filter((key) => key !== 'length') : listKeys(value, shape)
}

/** @param {any} value @param {Snapshot} snapshot @param {Version} version */
function compareCollection(value, snapshot, version) {
  const { kind } = snapshot
  const size = getCollectionSize(value, kind)
  const isPlainArray = kind === ARRAY && isUnmodified(value, snapshot)
  let next = 0
  if (isPlainArray) updateHeader(version, '', size, size > MAX_MEMBERS, false)
  else {
    const shape = shapeOf(getPrototypeOf(value))
    const keys = listNamedKeys(value, shape, kind)
    const privateEnd = comparePrivateFields(value, shape, version)
    next = compareFields(value, keys, version, privateEnd)
    updateHeader(version, getCollectionLabel(shape, kind), size, size > MAX_MEMBERS || keys.length > MAX_MEMBERS, privateEnd < 2 * shape.privates.length)
  }
  if (version.itemStart !== next) {
    version.chunk = -1
    version.itemStart = next
  }
  if (kind !== ARRAY) return size === 0 ? next : compareEntries(value, kind, version, next)
  for (let index = 0, count = min(size, MAX_MEMBERS); index < count; index++) {
    next = updateMember(version, next, !hasOwn(value, index) ? ABSENT : !isPlainArray && apply(lookupGetter, value, [index]) ? GETTER : value[index])
  }
  return next
}

/** @param {object} value @param {number} kind @param {Version} version @param {number} next */
function compareEntries(value, kind, version, next) {
  let count = 0
  for (const entry of apply(kind === MAP ? mapEntries : setValues, value, [])) {
    if (count++ === MAX_MEMBERS) break
    next = kind === MAP ? updateMember(version, updateMember(version, next, entry[0]), entry[1]) : updateMember(version, next, entry)
  }
  return next
}

/**
 * Updates the summary `version` from `value`, which is no proxy.
 * @param {any} value @param {Snapshot} snapshot @param {Version} version
 * @param {boolean} isBrief Skips listing the keys, which takes longer than all the rest, and marks the object as truncated.
 */
export function compareSummary(value, snapshot, version, isBrief) {
  const { kind } = snapshot
  heap.work += 2
  if ((kind === FUNCTION || kind === ARRAY) && isUnmodified(value, snapshot)) {
    return kind === FUNCTION ? updateUnmodifiedFunction(value, version) : updateHeader(version, '', value.length, value.length > 0, false)
  }
  if (kind === FUNCTION) {
    const callCount = callsOf(value)
    // The length is not serialized. It only reveals a change.
    return updateHeader(version, getFunctionName(value), callCount ?? (isBrief && version.length < NO_LENGTH ? version.length : -2 - countKeys(ownKeys(value))), false, true)
  }
  const shape = shapeOf(getPrototypeOf(value))
  if (kind === OBJECT && isBrief) return updateHeader(version, shape.label, NO_LENGTH, true, false)
  if (kind === OBJECT) {
    const keys = listKeys(value, shape)
    const size = countKeys(keys) + shape.privates.length
    return updateHeader(version, shape.label, size > 0 ? size : NO_LENGTH, size > 0 || hasHiddenState(value, shape, keys), false)
  }
  if (kind === PROMISE) {
    const [text] = promiseState(value)
    return updateHeader(version, PROMISE_LABELS[text], NO_LENGTH, text !== 'pending', listKeys(value, shape).length + shape.privates.length > 0)
  }
  const size = getCollectionSize(value, kind)
  const isTruncated = size > 0 || shape.privates.length > 0 || countKeys(listNamedKeys(value, shape, kind)) > 0
  updateHeader(version, getCollectionLabel(shape, kind), size, isTruncated, false)
}

/** Also charges the work of listing `keys`. @param {unknown[]} keys */
function countKeys({ length }) {
  heap.work += length > MAX_MEMBERS ? 2 * length : 2 + (length >> 2)
  return length
}
