// Adds up the recorder's overhead, which does not count towards Vitest's timeouts. Reading the clock costs more than
// most events, so only slow paths are timed, and the rest is estimated from the number of events.
import { host, min, state } from '../../probe/host.js'

/** Upper bounds of the estimate: this share of the untimed time, and so much for each event. */
const UNTIMED_SHARE = 0.9
const EVENT_MS = 0.003
const COUNTED_STEP_MS = 0.001
/** Unused estimates carry over up to this amount, since a busy machine preempts the worker in bursts. */
const MAX_CREDIT_MS = 50

export const clock = {
  /** The latest reading of the real clock. */
  latest: 0,
  /** Number of untimed events, and of counted steps, since that reading. */
  eventCount: 0,
  countedStepCount: 0,
}
let creditMs = 0
let isTiming = false

/** Reads the clock, and charges the time since the previous reading. */
export function updateCost() {
  const now = host.now()
  const availableMs = creditMs + clock.eventCount * EVENT_MS + clock.countedStepCount * COUNTED_STEP_MS
  const chargedMs = isTiming ? now - clock.latest : min((now - clock.latest) * UNTIMED_SHARE, availableMs)
  creditMs = min(isTiming ? availableMs : availableMs - chargedMs, MAX_CREDIT_MS)
  state.cost += chargedMs
  clock.latest = now
  clock.eventCount = clock.countedStepCount = 0
}

/** Charges all time from now until `stopTiming`. Returns false if that was the case already. */
export function startTiming() {
  if (isTiming) return false
  updateCost()
  return (isTiming = true)
}

export function stopTiming() {
  if (!isTiming) return
  updateCost()
  isTiming = false
}

/** Ends the timing of a path that a stack overflow has aborted, without charging the test's time since. */
export function cancelTiming() {
  isTiming = false
}
