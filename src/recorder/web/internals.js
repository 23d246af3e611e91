// `probe/internals.js` where there is no inspector: what only that could read is marked as hidden.
import { HIDDEN, MAX_MEMBERS, ownKeys, state } from '../../probe/host.js'
import { proxyHandlers, proxyTargets } from './platform.js'

/** @param {object} holder @param {string[]} names */
export function privateValues(holder, names) {
  return state.privateValues?.(holder, names)
}

/** @param {object} proxy */
export function proxyTarget(proxy) {
  return proxyTargets.has(proxy) ? proxyTargets.get(proxy) : HIDDEN
}

/** @param {object} proxy */
export function proxyHandler(proxy) {
  return proxyHandlers.get(proxy)
}

export function scopesOf() {
  return []
}

/** A longer list is shown as cut in any case, and listing its keys would take time for each item. @param {ArrayLike<unknown>} list */
export function nonIndexKeys(list) {
  return list.length > MAX_MEMBERS ? [] : ownKeys(list).filter((key) => typeof key !== 'string' || key !== `${+key >>> 0}`)
}

export function promiseState() {
  return ['unknown', HIDDEN]
}
