// `probe/dom.js` for a browser's own nodes. The getters are this context's, which no test can replace.
import { apply, getOwnPropertyDescriptor } from '../../probe/host.js'

const [ELEMENT, TEXT, COMMENT] = [1, 3, 8]

/** @param {string} kind @param {string} key @param {object} node @returns {any} */
function domValue(kind, key, node) {
  return apply(/** @type {() => unknown} */ (getOwnPropertyDescriptor(/** @type {any} */ (globalThis)[kind].prototype, key)?.get), node, [])
}

export function jsdomInner() {}

/** A node's opening tag or text, and its children. @param {object} node */
export function readNode(node) {
  let type
  try {
    type = domValue('Node', 'nodeType', node)
  } catch {
    return undefined
  }
  const children = []
  for (let child = domValue('Node', 'firstChild', node); child; child = domValue('Node', 'nextSibling', child)) children.push(child)
  if (type !== ELEMENT) return { text: type === TEXT || type === COMMENT ? domValue('CharacterData', 'data', node) : undefined, children }
  const attributes = domValue('Element', 'attributes', node)
  let tag = `<${domValue('Element', 'localName', node)}`
  for (let index = 0; attributes[index]; index++) tag += ` ${domValue('Attr', 'localName', attributes[index])}="${domValue('Attr', 'value', attributes[index])}"`
  return { text: `${tag}>`, children }
}
