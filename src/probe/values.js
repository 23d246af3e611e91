// Encodes a value as the JSON that replays hold (`facts::Value`). It runs no getter, trap or method of the value.
import { functionShape, shapeOf } from './classes.js'
import { readNode } from './dom.js'
import { errorProperty } from './errors.js'
import { Date, Map, RegExp, Set, String, Symbol, Uint8Array, WeakMap, apply, getOwnPropertyDescriptor, getPrototypeOf } from './host.js'
import { HIDDEN, MAX_MEMBERS, host, isArray, isObject, min, ownKeys, ownValue, quote, stringify, types } from './host.js'
import { exportOf } from './imports.js'
import { nonIndexKeys, privateValues, promiseState, proxyTarget } from './internals.js'
import { currentTarget, readSignal } from './svelte.js'
import { NOT_COMPUTED_TEXT, OUT_OF_REACH_TEXT } from './views.js'

/** @import { Shape } from './classes.js' */
/** @typedef {[name: string, json: string]} Field */

export const MAX_STRING = 4096
/** Once a variable or a fact has this many characters, no further member is added to it. */
export const MAX_VARIABLE = 32_768
const MAX_FACT = 262_144
const MAX_LABELS = 4096
/** Listing a longer array's keys, with every index, is slower than asking Node for the others. */
const SHORT_LIST = 32
/** What Node puts on a promise to follow it, where it needs hooks for that. */
const ASYNC_KEYS = ['async_id_symbol', 'trigger_async_id_symbol', 'kResourceStore', 'destroyed']

let room = 0
let factRoom = 0
/** @type {object[]} */
const enclosing = []
/** Listing a huge object's keys is slow, so it is done once for each fact. @type {Map<object, (string | symbol)[]>} */
const hugeKeys = new Map()
/** `import.meta.env`, as each Vitest makes it. @type {WeakSet<object>} */
export const environments = new WeakSet(host.process ? [host.process.env] : [])

export function startFact() {
  factRoom = MAX_FACT
  if (hugeKeys.size > 0) hugeKeys.clear()
}

/** @param {string} reason */
export function unavailable(reason) {
  return `{"type":"unavailable","reason":${quote(reason)}}`
}

/** @param {unknown} value @param {number} depth Levels of members. @param {(value: any, depth: number) => string} read */
export function encode(value, depth, read = anyValue) {
  room = min(MAX_VARIABLE, factRoom)
  let json
  try {
    json = read(value, depth)
  } catch {
    enclosing.length = 0
    json = unavailable('could not be read')
  }
  factRoom -= json.length
  return json
}

/** While it is set, it gives the JSON for each object that is a member. @type {((member: object, isNameOnly: boolean) => string) | undefined} */
let referTo

/** One object, without those in it. A stack that overflows is thrown. @param {unknown} value @param {number} depth 0 or 1. @param {typeof referTo} [refer] */
export function encodeShallow(value, depth, refer) {
  room = MAX_VARIABLE
  try {
    referTo = refer
    return anyValue(value, depth)
  } catch (/** @type {any} */ error) {
    if (error.name === 'RangeError') throw error
    return unavailable('could not be read')
  } finally {
    referTo = undefined
    enclosing.length = 0
    startFact()
  }
}

/** A function's methods are only named: `expect.assert` alone has some 150 of its own. @param {unknown} member @param {unknown} holder */
export function isMethodOf(member, holder) {
  return typeof member === 'function' && typeof holder === 'function'
}

/** @param {PropertyDescriptor | undefined} descriptor @param {number} depth */
export function encodeProperty(descriptor, depth) {
  if (!descriptor) return unavailable('not exported')
  return descriptor.get ? '{"type":"getter"}' : encode(descriptor.value, depth)
}

/** @param {import('./svelte.js').Reading | undefined} reading @param {number} depth */
export function encodeReading(reading, depth) {
  if (!reading || reading.isStale) return unavailable(reading ? NOT_COMPUTED_TEXT : OUT_OF_REACH_TEXT)
  return encodeProperty(reading, depth)
}

/** What a watch or condition threw. @param {unknown} thrown */
export function encodeThrown(thrown) {
  if (!isObject(thrown)) return `{"type":"thrown"${textFields(String(thrown))}}`
  if (types.isProxy(thrown)) return '{"type":"thrown","fields":{"message":{"type":"getter"}},"cut":true}'
  return encode(thrown, 1, (error, depth) => `{"type":"thrown"${errorValue(error, shapeOf(getPrototypeOf(error)), depth)}}`)
}

/** @param {unknown} value @param {number} depth @returns {string} */
function anyValue(value, depth) {
  switch (typeof value) {
    case 'number':
      if (value === 0 && 1 / value < 0) return '{"type":"number","text":"-0"}'
      return value - value === 0 ? `${value}` : `{"type":"number","text":"${value}"}`
    case 'string':
      if (value.length <= MAX_STRING && value.isWellFormed()) return stringify(value)
      return `{"type":"string","length":${value.length}${textFields(value)}}`
    case 'boolean':
      return value ? 'true' : 'false'
    case 'undefined':
      return '{"type":"undefined"}'
    case 'bigint':
    case 'symbol':
      if (value === HIDDEN) return unavailable('hidden by the runtime')
      return `{"type":"${typeof value}"${textFields(String(value))}}`
  }
  if (!isObject(value)) return 'null'
  if (referTo && enclosing.length > 0) return referTo(value, isMethodOf(value, enclosing[0]))
  if (enclosing.includes(value)) return '{"type":"cycle"}'
  enclosing.push(value)
  const json = `{"type":${objectValue(value, depth)}}`
  enclosing.pop()
  return json
}

/** A name has no `cut` of its own. @param {string} name */
function shortened(name) {
  return name.length > MAX_STRING ? `${name.slice(0, MAX_STRING)}…` : name
}

/** `text`, with `cut` and `escaped` where they apply. @param {string} whole @param {boolean} [isCut] */
function textFields(whole, isCut = false) {
  let text = whole
  if (text.length > MAX_STRING) {
    const splitsPair = (whole.codePointAt(MAX_STRING - 1) ?? 0) > 0xffff
    text = whole.slice(0, splitsPair ? MAX_STRING - 1 : MAX_STRING)
  }
  const cut = isCut || text.length < whole.length ? ',"cut":true' : ''
  if (text.isWellFormed()) return `,"text":${stringify(text)}${cut}`
  const spelled = text.replace(/\\|\p{Surrogate}/gu, (unit) => (unit === '\\' ? '\\\\' : `\\u${unit.charCodeAt(0).toString(16)}`))
  return `,"text":${stringify(spelled)}${cut},"escaped":true`
}

/** The JSON from the type's name on. @param {any} value @param {number} depth @returns {string} */
function objectValue(value, depth) {
  if (environments.has(value)) return '"redacted","reason":"the environment is not recorded"'
  // A proxy or a box is no level of its own.
  if (types.isProxy(value)) return `"proxy","fields":{"target":${anyValue(currentTarget(value) ?? proxyTarget(value), depth)}}`
  if (typeof value === 'function') return functionValue(value, isMethodOf(value, enclosing.at(-2)) ? 0 : depth)
  const shape = shapeOf(getPrototypeOf(value))
  if (isArray(value)) return arrayValue(value, shape, depth)
  // Node puts one on each timer, and it holds the probe's own store.
  if (shape.name === 'AsyncContextFrame') return `"object"${shape.label},"cut":true`
  return (shape.name !== 'Object' && builtInValue(value, shape, depth)) || plainValue(value, shape, depth)
}

/** @param {Function} value @param {number} depth */
function functionValue(value, depth) {
  const name = ownValue(value, 'name')
  // A class's static methods are code, as its other methods are.
  const isData = (/** @type {string | symbol} */ key) => {
    const descriptor = getOwnPropertyDescriptor(value, key)
    if (descriptor?.enumerable) return true
    return key !== 'length' && key !== 'name' && key !== 'prototype' && key !== 'arguments' && key !== 'caller' && typeof descriptor?.value !== 'function'
  }
  const fields = fieldsOf(value, ownKeys(value).filter(isData), functionShape(value), depth)
  return `"function","name":${quote(typeof name === 'string' ? shortened(name) : '')}${mockFields(value)}${marked(fields)}`
}

/** How often a function has been called, if it is one of Vitest's mocks. @param {Function} value @returns {number | undefined} */
export function callsOf(value) {
  const count = ownValue(value, '_isMockFunction') === true && ownValue(ownValue(ownValue(value, 'mock'), 'calls'), 'length')
  return typeof count === 'number' ? count : undefined
}

/** Mocks are numbered as they are first seen. @type {WeakMap<Function, number>} */
const mockNumbers = new WeakMap()
let mockCount = 0

/** @param {Function} value */
function mockFields(value) {
  const calls = callsOf(value)
  if (calls === undefined) return ''
  if (!mockNumbers.has(value)) mockNumbers.set(value, ++mockCount)
  return `,"mock":${mockNumbers.get(value)},"calls":${calls}`
}

/** @param {{ json: string, isCut: boolean }} fields */
function marked({ json, isCut }) {
  return isCut ? `${json},"cut":true` : json
}

/** @param {object} value @param {Shape} shape @param {number} depth */
function plainValue(value, shape, depth) {
  const keys = keysOf(value)
  const isModule = !shape.name && ownValue(value, Symbol.toStringTag) === 'Module'
  const { json, size, isCut } = fieldsOf(value, keys, shape, depth, isModule ? exportOf : getOwnPropertyDescriptor)
  if (isCut || value === host.global) return `"object"${shape.label},"length":${size}${json},"cut":true`
  return hasHiddenState(value, shape, keys) ? `"object"${shape.label}${json},"cut":true` : `"object"${shape.label}${json || ',"fields":{}'}`
}

/**
 * Whether an object keeps its state where no field shows it: in the engine, or in a weak map behind its getters.
 * @param {object} value @param {Shape} shape @param {(string | symbol)[]} keys
 */
export function hasHiddenState(value, { name, privates, isNative, isPlatform, hasGetters }, keys) {
  if (isNative || (!name && types.isExternal(value))) return true
  if (privates.length > 0) return false
  return keys.length === 0 ? isPlatform || hasGetters : isPlatform && hasGetters && keys.every((key) => typeof key === 'string')
}

/**
 * An error's class, message and fields. A message that is no text is a field, and so is a name that says more than
 * the class. Both are there at any depth.
 * @param {object} error @param {Shape} shape @param {number} depth
 */
function errorValue(error, shape, depth) {
  const [name, message] = [errorProperty(error, 'name'), errorProperty(error, 'message')]
  const text = message ? message.value : ''
  /** @type {Field[]} */
  const first = name ? [['name', member(name, 0)]] : []
  if (typeof text !== 'string') first.push(['message', member(message, depth - 1)])
  const isShown = (/** @type {string | symbol} */ key) =>
    typeof key === 'string' ? key !== 'stack' && key !== 'message' && key !== 'name' : shape.name !== 'DOMException'
  const fields = fieldsOf(error, keysOf(error).filter(isShown), shape, depth, getOwnPropertyDescriptor, first)
  return shape.label + (typeof text === 'string' ? fields.json + textFields(text, fields.isCut) : marked(fields))
}

/** @param {object} value */
function keysOf(value) {
  // Node loads a module for each of its own classes that is looked at, and aborts if another context asks for one.
  if (value === host.global) return Object.keys(value)
  const keys = (hugeKeys.size > 0 && hugeKeys.get(value)) || ownKeys(value)
  if (keys.length > 1000) hugeKeys.set(value, keys)
  return keys
}

/** A list's own keys, other than its indices and its length. @param {object} list @param {number} length */
function namedKeys(list, length) {
  const keys = length > SHORT_LIST ? nonIndexKeys(list) : ownKeys(list)
  return keys.filter((key) => typeof key !== 'string' || (key !== 'length' && key !== `${+key >>> 0}`))
}

/**
 * @param {object} value @param {(string | symbol)[]} keys @param {Shape} shape @param {number} depth
 * @param {(holder: object, key: PropertyKey) => PropertyDescriptor | undefined} describe
 * @param {Field[]} [first] Fields that are no own properties.
 */
function fieldsOf(value, keys, shape, depth, describe = getOwnPropertyDescriptor, first) {
  const readsPrivates = depth > 0 && room > 0 && shape.privates.length > 0
  const others = readsPrivates ? [...(first ?? []), ...privateFields(value, shape.privates, depth - 1)] : first
  const names = others ? others.map(([name]) => name) : []
  let json = others ? others.map(([name, held]) => `,${quote(name)}:${held}`).join('') : ''
  const size = names.length + keys.length + (readsPrivates ? 0 : shape.privates.length)
  for (let index = 0; depth > 0 && room > 0 && index < keys.length && index < MAX_MEMBERS; index++) {
    const key = keys[index]
    // Reading a stack for the first time formats it, which runs code.
    const isLazyStack = key === 'stack' && !apply(Object.prototype.propertyIsEnumerable, value, [key])
    let name = shortened(typeof key === 'string' ? key : `[${String(key)}]`).toWellFormed()
    // Two symbols may read alike, and of two equal names JSON keeps one.
    if (name !== key || others) while (names.includes(name)) name += "'"
    names.push(name)
    room -= name.length + 2
    json += `${labelOf(name)}${member(isLazyStack ? { get: String } : describe(value, key), depth - 1)}`
  }
  return { json: json && `,"fields":{${json.slice(1)}}`, size, isCut: names.length < size }
}

/** Most names come again and again, and quoting one is slow. @type {Map<string, string>} */
const labels = new Map()

/** The JSON before a field's value. @param {string} name */
function labelOf(name) {
  let label = labels.get(name)
  if (label === undefined) {
    if (labels.size === MAX_LABELS) labels.clear()
    labels.set(name, (label = `,${stringify(name)}:`))
  }
  return label
}

/** Svelte keeps a class's state in private fields, as signals. @param {object} value @param {string[]} names @param {number} depth @returns {Field[]} */
function privateFields(value, names, depth) {
  const all = privateValues(value, names)
  if (all) return names.map((name, index) => [name, member(readSignal(all[index]), depth)])
  return [...new Set(names)].flatMap((name) => {
    const one = privateValues(value, [name])
    const isAmbiguous = names.indexOf(name) !== names.lastIndexOf(name)
    if (!one && !isAmbiguous) return []
    return [/** @type {Field} */ ([name, one ? member(readSignal(one[0]), depth) : unavailable('declared by more than one of its classes')])]
  })
}

/** @param {PropertyDescriptor | undefined} descriptor @param {number} depth */
function member(descriptor, depth) {
  const before = room
  const json = !descriptor ? '{"type":"empty"}' : descriptor.get ? '{"type":"getter"}' : anyValue(descriptor.value, depth)
  room = before - json.length
  return json
}

/**
 * The length and the first members of a collection, and any fields beside them.
 * @param {string} key @param {number} length @param {number} depth @param {(index: number) => string} memberAt
 * @param {{ json: string, isCut: boolean }} [fields]
 */
function collection(key, length, depth, memberAt, fields) {
  let json = ''
  let count = 0
  for (; depth > 0 && room > 0 && count < length && count < MAX_MEMBERS; count++) json += count ? `,${memberAt(count)}` : memberAt(0)
  return `,"length":${length},"${key}":[${json}]${fields?.json ?? ''}${count < length || fields?.isCut ? ',"cut":true' : ''}`
}

/** @param {unknown[]} value @param {Shape} shape @param {number} depth */
function arrayValue(value, shape, depth) {
  const named = namedKeys(value, value.length)
  const fields = named.length + shape.privates.length > 0 ? fieldsOf(value, named, shape, depth) : undefined
  const item = (/** @type {number} */ index) => member(getOwnPropertyDescriptor(value, index), depth - 1)
  return `"array"${shape.name === 'Array' ? '' : shape.label}${collection('items', value.length, depth, item, fields)}`
}

/** Calls this context's own getter on a value from any context. @param {object} prototype @param {string} key @param {object} value */
function intrinsic(prototype, key, value) {
  return apply(/** @type {() => any} */ (getOwnPropertyDescriptor(prototype, key)?.get), value, [])
}

const TYPED_ARRAY = /** @type {object} */ (getPrototypeOf(Uint8Array.prototype))
const REGEXP_FLAGS = { d: 'hasIndices', g: 'global', i: 'ignoreCase', m: 'multiline', s: 'dotAll', u: 'unicode', v: 'unicodeSets', y: 'sticky' }
/** @type {[(value: unknown) => boolean, Function][]} */
const BOXES = [
  [types.isNumberObject, Number.prototype.valueOf],
  [types.isStringObject, String.prototype.valueOf],
  [types.isBooleanObject, Boolean.prototype.valueOf],
  [types.isBigIntObject, BigInt.prototype.valueOf],
  [types.isSymbolObject, Symbol.prototype.valueOf],
]

/** Returns whether `value` is an error, date, regular expression, buffer or boxed primitive. @param {object} value @param {Shape} shape */
export function isBuiltIn(value, shape) {
  if (shape.isError || types.isNativeError(value)) return true
  return types.isDate(value) || types.isRegExp(value) || types.isArrayBufferView(value) || types.isAnyArrayBuffer(value) || types.isBoxedPrimitive(value)
}

/** @param {any} value @param {Shape} shape @param {number} depth @returns {string | undefined} */
function builtInValue(value, shape, depth) {
  const held = (/** @type {unknown} */ one) => member({ value: one }, depth - 1)
  const fields = (keys = keysOf(value), /** @type {Field[] | undefined} */ first = undefined) =>
    fieldsOf(value, keys, shape, depth, getOwnPropertyDescriptor, first)
  if (types.isMap(value)) {
    const entries = apply(Map.prototype.entries, value, [])
    const entry = () => `[${entries.next().value?.map(held)}]`
    const members = collection('entries', intrinsic(Map.prototype, 'size', value), depth, entry, fields())
    return `"map"${shape.name === 'Map' ? '' : shape.label}${members}`
  }
  if (types.isSet(value)) {
    const items = apply(Set.prototype.values, value, [])
    const item = () => held(items.next().value)
    const members = collection('items', intrinsic(Set.prototype, 'size', value), depth, item, fields())
    return `"set"${shape.name === 'Set' ? '' : shape.label}${members}`
  }
  if (shape.isError || types.isNativeError(value)) return `"error"${errorValue(value, shape, depth)}`
  if (types.isDate(value)) {
    const time = apply(Date.prototype.getTime, value, [])
    // Fake timers give each date a `constructor`.
    const own = fields(keysOf(value).filter((key) => key !== 'constructor'))
    return `"date","text":"${time === time ? new Date(time).toISOString() : 'Invalid Date'}"${marked(own)}`
  }
  if (types.isRegExp(value)) {
    const flags = Object.entries(REGEXP_FLAGS).map(([flag, key]) => (intrinsic(RegExp.prototype, key, value) ? flag : ''))
    const { json, isCut } = fields(keysOf(value).filter((key) => key !== 'lastIndex' || ownValue(value, key) !== 0))
    return `"regexp"${json}${textFields(`/${intrinsic(RegExp.prototype, 'source', value)}/${flags.join('')}`, isCut)}`
  }
  if (types.isPromise(value)) {
    const [state, result] = promiseState(value)
    const keys = keysOf(value).filter((key) => typeof key === 'string' || !ASYNC_KEYS.includes(key.description ?? ''))
    const own = fields(keys, state !== 'pending' && depth > 0 ? [['value', held(result)]] : undefined)
    return `"promise","text":"${state}"${marked({ ...own, isCut: own.isCut || (state !== 'pending' && depth <= 0) })}`
  }
  if (types.isArrayBufferView(value) || types.isAnyArrayBuffer(value)) {
    const view = (/** @type {string} */ key) => intrinsic(DataView.prototype, key, value)
    const bytes = () => (types.isDataView(value) ? new Uint8Array(view('buffer'), view('byteOffset'), view('byteLength')) : new Uint8Array(/** @type {any} */ (value)))
    const items = types.isTypedArray(value) ? value : bytes()
    const length = intrinsic(TYPED_ARRAY, 'length', items)
    const own = fields(items === value ? namedKeys(value, length) : undefined)
    return `"typed-array"${shape.label}${collection('items', length, depth, (index) => held(items[index]), own)}`
  }
  if (types.isBoxedPrimitive(value)) {
    const [, unbox] = BOXES.find(([isKind]) => isKind(value)) ?? BOXES[0]
    const primitive = apply(unbox, value, [])
    const keys = typeof primitive === 'string' ? namedKeys(value, primitive.length) : undefined
    return `"object"${shape.label}${marked(fields(keys, [['[[PrimitiveValue]]', held(primitive)]]))}`
  }
  const node = shape.isNode && readNode(value)
  if (!node) return undefined
  // Frameworks hang their whole tree on a node, under names that start with `_` and may be random.
  const named = keysOf(value).filter((key) => typeof key === 'string')
  const shown = named.filter((key) => !key.startsWith('_'))
  const own = fieldsOf(value, shown, { ...shape, privates: [] }, depth)
  const children = collection('items', node.children.length, depth, (index) => held(node.children[index]), { ...own, isCut: false })
  const isShort = children.endsWith('true')
  const isCut = isShort || own.isCut || shown.length < named.length
  return `"dom-node"${shape.label}${isShort ? children.slice(0, -',"cut":true'.length) : children}${textFields(node.text ?? shape.name, isCut)}`
}
