// Reads the nodes of jsdom and happy-dom from where they keep their data, since their public side is all getters.
import { Map, WeakMap, apply, isArray, ownKeys, ownValue, types } from './host.js'
import { privateValues } from './internals.js'

/** The latest key that was found for each description. Listing keys is slow. @type {Map<string, symbol>} */
const knownKeys = new Map()

/** @param {any} holder @param {string} description @returns {any} */
function bySymbol(holder, description) {
  const known = knownKeys.get(description)
  const value = known && ownValue(holder, known)
  if (value !== undefined) return value
  const key = holder && ownKeys(holder).find((one) => typeof one === 'symbol' && one.description === description)
  if (key) knownKeys.set(description, key)
  return key && ownValue(holder, key)
}

/** A private field is slow to read, and this one never changes. @type {WeakMap<object, unknown>} */
const inners = new WeakMap()

/** The object in which jsdom keeps the data of a node or an exception. @param {object} node */
export function jsdomInner(node) {
  const inner = inners.get(node) ?? bySymbol(node, 'impl') ?? (bySymbol(node, 'nodeArray') ? undefined : privateValues(node, ['#impl'])?.[0])
  inners.set(node, inner)
  return inner
}

/** @param {string | undefined} tag @param {string[][]} attributes @param {unknown} data */
function nodeText(tag, attributes, data) {
  if (typeof tag !== 'string') return typeof data === 'string' ? data : undefined
  return `<${tag}${attributes.map(([name, value]) => ` ${name}="${value}"`).join('')}>`
}

/** @param {any} list @returns {any[]} */
function copy(list) {
  const items = []
  for (let index = 0; isArray(list) && index < list.length; index++) items.push(ownValue(list, index))
  return items
}

/**
 * A node's opening tag or text, and its children. `undefined` for an object of neither library.
 * @param {object} node @returns {{ text: string | undefined, children: unknown[] } | undefined}
 */
export function readNode(node) {
  const inner = jsdomInner(node)
  if (inner) {
    const links = (/** @type {any} */ of) => ownValue(of, '_links') ?? bySymbol(of, 'DOM SymbolTree')
    const children = []
    for (let child = ownValue(links(inner), 'firstChild'); child; child = ownValue(links(child), 'nextSibling')) {
      children.push(bySymbol(child, 'wrapper'))
    }
    const attributes = copy(ownValue(inner, '_attributeList')).map((one) => [ownValue(one, '_localName'), ownValue(one, '_value')])
    return { text: nodeText(ownValue(inner, '_localName'), attributes, ownValue(inner, '_data')), children }
  }
  const children = bySymbol(node, 'nodeArray')
  const items = bySymbol(bySymbol(node, 'attributes'), 'items')
  const held = types.isMap(items) ? [...apply(Map.prototype.values, items, [])] : []
  const attributes = held.map((one) => [bySymbol(one, 'name'), bySymbol(one, 'value')])
  return children && { text: nodeText(bySymbol(node, 'localName'), attributes, bySymbol(node, 'data')), children: copy(children) }
}
