// `probe/storage.js` where there is no `AsyncLocalStorage` to enter. The store follows callbacks and the workspace's own
// async functions. Other code, such as an event's handler, is of the one test that is running, or else of none.
import { Map, Set, UNLIMITED, WeakMap, apply } from '../../probe/host.js'
import { calls } from '../runtime/frames.js'
import { offsetIn } from '../runtime/scripts.js'
import { intercept } from './platform.js'
import { callSites } from './stacks.js'

/** @import { Frame, Listener } from '../runtime/frames.js' */

const SCHEDULERS = ['setTimeout', 'setInterval', 'setImmediate', 'queueMicrotask', 'requestAnimationFrame', 'requestIdleCallback']
/** Nothing that is running knows its store. */
const UNFOLLOWED = {}

/** @type {unknown} */
let ambient = UNFOLLOWED
/** The store of each test that is running. @type {Map<object, unknown>} */
export const storesOfTests = new Map()

/** @typedef {{ layout: Frame['layout'], store: unknown }} AsyncCall */
/** @type {WeakMap<Frame, AsyncCall>} */
const asyncCalls = new WeakMap()
/** Those that have not ended and can pause unseen, as in a `for await`. Only the stack tells if one is running. @type {Set<AsyncCall>} */
const unseenCalls = new Set()

function storeOfUnfollowedCode() {
  const sites = unseenCalls.size > 0 ? callSites(storeOfUnfollowedCode, UNLIMITED).filter((site) => !site.isAsync()) : []
  const running = [...unseenCalls].filter(({ layout }) => sites.some((site) => offsetIn(site, layout) >= 0))
  const top = calls.top && asyncCalls.get(calls.top)
  if (top && running.includes(top)) return top.store
  const stores = new Set(running.length > 0 ? running.map(({ store }) => store) : storesOfTests.values())
  return stores.size === 1 ? stores.values().next().value : undefined
}

export const storage = {
  getStore: () => (ambient === UNFOLLOWED ? storeOfUnfollowedCode() : ambient),
  /** It lasts until the enclosing callback or outermost frame is left. With neither, nothing could end it. @param {unknown} store */
  enterWith: (store) => void (ambient !== UNFOLLOWED && (ambient = store)),
}

export function hideStorageIn() {}

/** @template {Function} F @param {unknown} store @param {F} callback @returns {F} */
export function withStore(store, callback) {
  if (typeof callback !== 'function') return callback
  return /** @type {any} */ (
    /** @this {unknown} @param {unknown[]} args */
    function (...args) {
      const outer = ambient
      ambient = store
      try {
        return apply(callback, this, args)
      } finally {
        ambient = outer
      }
    }
  )
}

/** @param {any} global The tests'. */
export function followCallbacks(global) {
  /** @param {number} count How many of its first arguments are callbacks. @returns {ProxyHandler<any>['apply']} */
  const following = (count) => (schedule, self, args) => {
    for (let index = 0; index < count && index < args.length; index++) args[index] = withStore(storage.getStore(), args[index])
    return apply(schedule, self, args)
  }
  for (const name of SCHEDULERS) intercept(global, name, following(1))
  intercept(global.Promise.prototype, 'then', following(2))
}

/** An async function goes on after an `await` with the store that it started with. @param {Listener} listener @returns {Listener} */
export function followingFrames(listener) {
  /** The outermost frame, and the store from before it. @type {{ frame: Frame, store: unknown } | undefined} */
  let outermost
  return {
    ...listener,
    entered(frame) {
      const { layout } = frame
      if (layout.isAsync && !asyncCalls.has(frame)) {
        const call = { layout, store: storage.getStore() }
        asyncCalls.set(frame, call)
        if (layout.leavesUnseen) unseenCalls.add(call)
      }
      // A frame that can leave unseen would leave its store behind.
      if (!outermost && !layout.leavesUnseen) {
        outermost = { frame, store: ambient }
        ambient = layout.isAsync ? asyncCalls.get(frame)?.store : storage.getStore()
      }
      listener.entered(frame)
    },
    left(frame) {
      listener.left(frame)
      if (frame.isOver && frame.layout.leavesUnseen) unseenCalls.delete(/** @type {AsyncCall} */ (asyncCalls.get(frame)))
      if (outermost?.frame !== frame) return
      ambient = outermost.store
      outermost = undefined
    },
  }
}
