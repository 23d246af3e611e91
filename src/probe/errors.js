// Reads an error's name and message without running any of the user's code.
import { shapeOf } from './classes.js'
import { jsdomInner } from './dom.js'
import { String, apply, getOwnPropertyDescriptor, getPrototypeOf, nativeException, originals, ownValue, types } from './host.js'

/** The getters of the runtime's own `DOMException`, taken before a test can replace them. */
const nativeGetters = ['name', 'message'].map((key) => getOwnPropertyDescriptor(nativeException, key)?.get)

/**
 * The property as `error[key]` would find it. It has a `get` if only code could tell its value.
 * A name that merely repeats its class's is left out.
 * @param {object} error @param {'name' | 'message'} key @returns {PropertyDescriptor | undefined}
 */
export function errorProperty(error, key) {
  for (let /** @type {object | null} */ holder = error; holder; holder = getPrototypeOf(holder)) {
    if (types.isProxy(holder)) return { get: String }
    const descriptor = getOwnPropertyDescriptor(holder, key)
    if (!descriptor) continue
    const className = holder === error ? undefined : shapeOf(holder).name
    if (!descriptor.get) return key === 'name' && descriptor.value === className ? undefined : descriptor
    if (nativeGetters.includes(/** @type {any} */ (originals.get(descriptor.get)) ?? descriptor.get)) return byRuntime(descriptor.get, error)
    const value = className === 'DOMException' && !ownValue(descriptor.get, '_isMockFunction') && ownValue(jsdomInner(error), key)
    return typeof value === 'string' ? { value } : descriptor
  }
  return undefined
}

/** @param {() => unknown} get @param {object} error @returns {PropertyDescriptor} */
function byRuntime(get, error) {
  try {
    return { value: apply(get, error, []) }
  } catch {
    return { get }
  }
}
