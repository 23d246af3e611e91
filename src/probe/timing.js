// Reports the overhead and the timeouts of tests and hooks. `engine/timing.rs` reads the messages.
import { UNLIMITED, state } from './host.js'

/** Less overhead than this is not reported for a test or hook. */
const MIN_OVERHEAD_MS = 1

/** The longest timeout that has been reported. The default deadline covers any up to this initial value. */
let longestTimeoutMs = 60_000

/** Reports the timeout of a test or hook, so that the default deadline outlasts it. @param {number} timeoutMs */
export function reportTimeout(timeoutMs) {
  if (timeoutMs > longestTimeoutMs && timeoutMs < UNLIMITED) state.sendTiming?.(`{"timeout":${(longestTimeoutMs = timeoutMs)}}`)
}

/**
 * Starts to measure the overhead of a test or hook.
 * @param {{ json: string } | undefined} attempt The current attempt, or `undefined` outside a test.
 * @returns {() => void} Reports the overhead since this call.
 */
export function measureOverhead(attempt) {
  const startCost = state.cost
  return () => {
    const overheadMs = state.cost - startCost
    if (overheadMs >= MIN_OVERHEAD_MS) state.sendTiming?.(`{"overhead":[${attempt?.json ?? null},${overheadMs}]}`)
  }
}
