// An `AsyncLocalStorage` that tests cannot see. With `--no-async-context-frame` it keeps its data in symbol keys of every
// promise, which `toEqual` and snapshots would find. Accessors on the prototype take those keys, and store them elsewhere.
import { Promise, WeakMap, async_hooks, defineProperty, ownKeys, ownValue } from './host.js'

/** @type {import('node:async_hooks').AsyncLocalStorage<any>} */
export const storage = new async_hooks.AsyncLocalStorage()
// A test may spy on the class.
Object.assign(storage, { getStore: storage.getStore, enterWith: storage.enterWith })

const keyAccessors = storage.run({}, () => ownKeys(Promise.resolve())).map((key) => {
  /** @type {WeakMap<object, unknown>} */
  const values = new WeakMap()
  /** @type {PropertyDescriptor & ThisType<object>} */
  const accessors = {
    get() {
      return values.get(this)
    },
    set(value) {
      values.set(this, value)
    },
  }
  return { key, accessors }
})
// Its hooks slow every promise, and are not needed until a test starts.
storage.disable()

/** @param {object} global */
export function hideStorageIn(global) {
  const prototype = ownValue(ownValue(global, 'Promise'), 'prototype')
  for (const { key, accessors } of keyAccessors) defineProperty(prototype, key, accessors)
}
