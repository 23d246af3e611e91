// What a prototype says about its instances.
import { Set, Symbol, WeakMap, apply, getOwnPropertyDescriptor, getPrototypeOf, isObject, ownKeys, ownValue, quote, types, originals } from './host.js'

/**
 * @typedef {object} Shape
 * @property {string} name The class's name, or nothing.
 * @property {string} label The name as the start of more JSON fields.
 * @property {string[]} privates The private fields that the classes seem to declare, the base class's first.
 * @property {boolean} isNode
 * @property {boolean} isError
 * @property {boolean} isNative The engine keeps the instances' state, as it does an iterator's.
 * @property {boolean} isPlatform It is tagged as the classes of the web platform are.
 * @property {boolean} hasGetters
 */

/** @type {Shape} */
const BARE = { name: '', label: '', privates: [], isNode: false, isError: false, isNative: false, isPlatform: false, hasGetters: false }
/** @type {WeakMap<object, Shape>} */
const shapes = new WeakMap()
const functionText = Function.prototype.toString

/** @param {Function} fn @returns {string} */
export function sourceOf(fn) {
  return apply(functionText, originals.get(fn) ?? fn, [])
}

/** @param {object | null} prototype @returns {Shape} */
export function shapeOf(prototype) {
  if (!isObject(prototype) || types.isProxy(prototype)) return BARE
  let shape = shapes.get(prototype)
  if (!shape) {
    const base = shapeOf(getPrototypeOf(prototype))
    const constructor = ownValue(prototype, 'constructor')
    const ownName = ownValue(constructor, 'name')
    const tag = getOwnPropertyDescriptor(prototype, Symbol.toStringTag)
    const isTagged = typeof tag?.value === 'string' && !tag.writable
    // Iterators and generators have a tag, and no class.
    const isClassless = isTagged && typeof constructor !== 'function'
    const name = isClassless ? tag.value : typeof ownName === 'string' ? ownName : base.name
    const isBuiltIn = typeof constructor === 'function' && sourceOf(constructor) === `function ${name}() { [native code] }`
    shape = {
      name,
      label: name && `,"class":${quote(name)}`,
      privates: typeof constructor === 'function' ? [...base.privates, ...declaredPrivates(constructor, false)] : base.privates,
      isNode: base.isNode || (name === 'Node' && base.name === 'EventTarget'),
      isError: base.isError || (name === 'Error' && base.name === 'Object'),
      isNative: base.isNative || (isClassless && /Iterator|Generator|Segment/.test(name)) || (isBuiltIn && name !== 'Object'),
      isPlatform: base.isPlatform || isTagged,
      // Those of `Object.prototype`, such as chai's `should`, say nothing of an object.
      hasGetters: base.hasGetters || (name !== 'Object' && ownKeys(prototype).some((key) => getOwnPropertyDescriptor(prototype, key)?.get)),
    }
    shapes.set(prototype, shape)
  }
  return shape
}

/** @type {WeakMap<Function, Shape>} */
const functionShapes = new WeakMap()

/** A function's own shape: the static private fields of a class. @param {Function} fn */
export function functionShape(fn) {
  let shape = functionShapes.get(fn)
  if (!shape) functionShapes.set(fn, (shape = { ...BARE, privates: declaredPrivates(fn, true) }))
  return shape
}

/**
 * Asking V8 is slow, so the class's text says which names are worth asking about.
 * A name too many is only not found. An accessor must be left out, since reading it would run it.
 * @param {Function} constructor @param {boolean} areStatic
 */
function declaredPrivates(constructor, areStatic) {
  const text = sourceOf(constructor)
  if (!text.startsWith('class') || !text.includes('#')) return []
  const names = (/** @type {RegExp} */ pattern) => [...text.matchAll(pattern)].map((match) => match[1])
  const accessors = new Set(names(/\b(?:get|set)\s*(#[\p{ID_Continue}$]+)/gu))
  const statics = new Set(names(/\bstatic\s*(#[\p{ID_Continue}$]+)/gu))
  const fields = names(/[\s;{}](#[\p{ID_Start}$_][\p{ID_Continue}$]*)(?=[ \t]*(?:[=;}\r\n]|\/[/*]))/gu)
  return [...new Set(fields)].filter((name) => !accessors.has(name) && statics.has(name) === areStatic)
}
