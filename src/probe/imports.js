// Reads an import from the object that stands for its module, without running any of the user's code.
import { sourceOf } from './classes.js'
import { WeakMap, apply, getOwnPropertyDescriptor, isObject, ownValue, types } from './host.js'
import { proxyTarget } from './internals.js'

/** The getters that Vite, Vitest and the usual compilers make for an export. They only return a name. */
const EXPORT_GETTER =
  /^(?:(?:get\(\)|\(\)\s*=>)\s*\{ try \{ return [\w$.\p{L}]+ \} catch \{\} \}|get\(\)\{ return [\w$\p{L}]+ \}|\(\)\s*=>\s*(?:[\w$]+|sourceModule\[key\]|from\[key\])|(?:function |get)\(\)\s*\{\s*return (?:[\w$]+_\d+\.[\w$]+|__vite_ssr_import_\d+__\.[\w$]+|m\[k\]|_[\w$]+\[key\]);?\s*\})$/u

/**
 * A property's descriptor, with an export's getter replaced by its value.
 * @param {object} module @param {PropertyKey} name @returns {PropertyDescriptor | undefined}
 */
export function exportOf(module, name) {
  const descriptor = getOwnPropertyDescriptor(module, name)
  if (!descriptor?.get || !isExportGetter(descriptor.get)) return descriptor
  try {
    return { value: apply(descriptor.get, module, []) }
  } catch (/** @type {any} */ error) {
    // In a circle of imports, the name may not be initialised yet.
    if (error.name !== 'ReferenceError') throw error
    return descriptor
  }
}

/** @type {WeakMap<Function, boolean>} */
const judged = new WeakMap()

/** @param {Function} get */
function isExportGetter(get) {
  let isExport = judged.get(get)
  if (isExport === undefined) judged.set(get, (isExport = EXPORT_GETTER.test(sourceOf(get))))
  return isExport
}

/** @param {unknown} module @param {string} name @returns {PropertyDescriptor | undefined} */
export function importOf(module, name) {
  if (!isObject(module)) return undefined
  if (!types.isProxy(module)) return exportOf(module, name)
  // Vitest puts a proxy around a mock, and around CommonJS, whose exports may also be members of its default.
  const target = proxyTarget(module)
  const own = importOf(target, name)
  if (own) return own
  return name === 'default' ? ownValue(target, '__esModule') && { value: target } : importOf(ownValue(target, 'default'), name)
}
