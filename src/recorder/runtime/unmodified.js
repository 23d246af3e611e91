// Most functions and arrays never get a property of their own. Listing keys to prove that is slow, but one that has the
// hidden class of a new instance has its prototype, its keys and no getter.
import { WeakMap, getPrototypeOf } from '../../probe/host.js'
import { shareHiddenClass } from './natives.js'

/** Maps a prototype to the reference instances that have it. @type {WeakMap<object, object[]>} */
const referenceInstances = new WeakMap()

/** Code that creates one instance of each hidden class. The arrays differ in how V8 stores their items. */
export const REFERENCE_INSTANCES = `[() => {}, async () => {}, function () {}, async function () {}, ({ method() {} }).method, (() => {}).bind(),
  [null], [0], [null, , null], [0, , 0], [0.5], [0.5, , 0.5]]`

/** @param {object[]} instances The value of `REFERENCE_INSTANCES` in a context that runs tests. */
export function addReferenceInstances(instances) {
  for (const instance of instances) {
    const prototype = /** @type {object} */ (getPrototypeOf(instance))
    referenceInstances.set(prototype, [...(referenceInstances.get(prototype) ?? []), instance])
  }
}

/** Returns the reference instance with the hidden class of `value`, if there is one. @param {object} value */
export function findReferenceInstance(value) {
  const instances = referenceInstances.get(/** @type {object} */ (getPrototypeOf(value)))
  for (let index = 0; instances && index < instances.length; index++) if (shareHiddenClass(value, instances[index])) return instances[index]
  return undefined
}
