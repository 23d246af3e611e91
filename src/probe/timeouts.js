// Keeps what debugging costs out of Vitest's time limits. Timers that tests set themselves are left alone.
import { Promise, UNLIMITED, apply, host, max, min, ownKeys, ownValue, state, timers } from './host.js'
import { storage } from './storage.js'
import { measureOverhead, reportTimeout } from './timing.js'

const { setTimeout, clearTimeout, setInterval, clearInterval } = timers

/** A clock that stands still while debugging costs time. */
function ownTime() {
  return host.now() - state.cost
}

/**
 * Makes a timer wait longer by what debugging costs while it runs. It stays the same object, so it can still be cleared.
 * @param {any} timer
 */
export function extendByCost(timer) {
  const fire = timer?._onTimeout
  if (!fire) return timer
  const delay = timer._idleTimeout
  let due = ownTime() + delay
  let paid = state.cost
  timer._onTimeout = (/** @type {unknown[]} */ ...args) => {
    const left = min(due - ownTime(), state.cost - paid)
    if (timer._repeat) timer._repeat = left < 1 ? delay : left
    if (left < 1) {
      due = max(due, ownTime()) + delay
      return apply(fire, timer, args)
    }
    paid = state.cost
    timer._idleTimeout = left
    timer.refresh()
  }
  return timer
}

/** @param {Parameters<typeof setTimeout>} args */
function setFairTimeout(...args) {
  return extendByCost(setTimeout(...args))
}

/** A wait that is given more time must not poll more often, as each poll advances a fake clock. @param {Parameters<typeof setInterval>} args */
function setFairInterval(...args) {
  return extendByCost(setInterval(...args))
}

/** Vitest keeps timers of its own on the global object, for `vi.waitFor`, `vi.waitUntil` and `expect.poll`. */
export function makeVitestTimersFair() {
  const key = ownKeys(state.global).find((one) => typeof one === 'symbol' && one.description === 'vitest:SAFE_TIMERS')
  if (key) Object.assign(ownValue(state.global, key), { setTimeout: setFairTimeout, setInterval: setFairInterval, clearTimeout, clearInterval })
}

/**
 * Takes the place of Vitest's timeout for a test or hook, which also reads the clock when the function has returned.
 * @param {Function} fn @param {number | string} limit A config may take it from a variable, as a string.
 * @param {boolean} isHook @param {unknown} origin @param {Function | undefined} onTimeout @param {Function} makeError
 */
export function withFairTimeout(fn, limit, isHook, origin, onTimeout, makeError) {
  const timeoutMs = +limit <= 0 ? UNLIMITED : +limit
  reportTimeout(timeoutMs)
  return (/** @type {unknown[]} */ ...args) =>
    new Promise((resolve, reject) => {
      const deadline = ownTime() + timeoutMs
      const endDeadline = state.followDeadline?.(deadline)
      const reportOverhead = measureOverhead(storage.getStore())
      let isSettled = false
      const settle = (/** @type {boolean} */ hasTimedOut) => {
        clearTimeout(timer)
        endDeadline?.(hasTimedOut)
        if (!isSettled) reportOverhead()
        isSettled = true
      }
      const expire = () => {
        if (isSettled) return
        const error = makeError(isHook, limit, origin)
        settle(true)
        onTimeout?.(args, error)
        reject(error)
      }
      const timer = timeoutMs === UNLIMITED ? undefined : setFairTimeout(expire, timeoutMs).unref()
      const pass = (/** @type {unknown} */ value) => (ownTime() >= deadline ? expire() : (settle(false), resolve(value)))
      const fail = (/** @type {unknown} */ error) => (settle(false), reject(error))
      try {
        const result = apply(fn, undefined, args)
        if (typeof result === 'object' && typeof result?.then === 'function') result.then(pass, fail)
        else pass(result)
      } catch (error) {
        fail(error)
      }
    })
}
